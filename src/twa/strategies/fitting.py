"""The fit stage: a strategy turns a training into a mixture."""

import time

from twa.files import write_json
from twa.provenance import stage_record
from twa.settings.specs import ResultSpec, Site
from twa.strategies.base import Trained


def run(spec: ResultSpec, site: Site) -> None:
    trained = Trained(spec, site)
    strategy, settings = spec.strategy.load()
    started = time.monotonic()
    mixture = strategy.fit(settings, trained)
    seconds = time.monotonic() - started
    folder = site.results / spec.result.folder
    mixture.save(folder / "mixture.safetensors")
    write_json(folder / "fitting.json", stage_record(trained.setup.device, seconds))
