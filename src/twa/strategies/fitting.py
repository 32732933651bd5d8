"""The fit stage: a strategy turns a training into a mixture."""

import time
from typing import Any

from twa.averaging.weights import snapshot
from twa.errors import Diverged
from twa.settings.specs import ResultSpec
from twa.strategies.base import Mixture, TrainedRun
from twa.system import layout
from twa.system.files import read_json, write_json
from twa.system.provenance import stage_record
from twa.system.runtime import Runtime


def fit_strategy(trained: TrainedRun) -> tuple[Mixture, dict[str, Any]]:
    """The mixture, and plain facts about its fitting."""
    strategy, settings = trained.spec.strategy.load()
    trained.setup.seed()
    started = time.monotonic()
    try:
        if failure := trained.facts.get("diverged"):
            raise Diverged(failure)
        mixture = strategy.fit(settings, trained)
    except Diverged as error:
        if not trained.spec.may_diverge:
            raise
        # A diverged trial still writes a mixture, so that the search can finish.
        mixture = Mixture.equal([snapshot(trained.new_model())], diverged=str(error))
    return mixture, stage_record(trained.setup.device, time.monotonic() - started, trained.runtime)


def fitted_mixture(trained: TrainedRun) -> tuple[Mixture, dict[str, Any]]:
    """What the fit stage wrote. A strategy with nothing to fit gives its mixture on the spot."""
    if not trained.spec.needs_fitting:
        return fit_strategy(trained)
    folder = trained.runtime.results / trained.spec.result.folder
    return Mixture.load(folder / layout.MIXTURE), read_json(folder / layout.FITTING)


def run(spec: ResultSpec, runtime: Runtime) -> None:
    mixture, facts = fit_strategy(TrainedRun(spec, runtime))
    mixture.save(runtime.results / spec.result.folder / layout.MIXTURE)
    write_json(runtime.results / spec.result.folder / layout.FITTING, facts)
