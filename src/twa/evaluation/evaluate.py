"""The evaluate stage: a mixture's scores on each domain, at that domain's time."""

import logging
import time
from statistics import fmean
from typing import Any, get_args

import numpy as np

from twa.data.store import Store
from twa.evaluation.mixing import disagreement, effective_snapshots, movement
from twa.evaluation.scored import Scored
from twa.models.scoring import Score, score
from twa.scores.intervals import Interval, bounds, interval_from
from twa.scores.objectives import Regression
from twa.scores.summaries import Over, summary
from twa.settings.specs import ResultSpec
from twa.strategies.base import Mixture, TrainedRun
from twa.strategies.fitting import fitted_mixture
from twa.system import layout
from twa.system.files import write_json, write_text
from twa.system.provenance import stage_record
from twa.system.runtime import Runtime

log = logging.getLogger(__name__)


def evaluate(
    trained: TrainedRun, mixture: Mixture, fitting: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Score]]:
    """The metrics, and each target's predictions. `fitting` is the facts of the mixture's fit."""
    started = time.monotonic()
    sources, scored, model = trained.setup.sources, Scored(trained), trained.averaged(mixture)
    past: list[dict[str, Any]] = []
    future: list[dict[str, Any]] = []
    outcomes, headline = {}, trained.setup.objective.headline
    results = [(*each, score(model, scored.batch_loader, each[2])) for each in scored]
    interval = interval_of(trained, mixture)
    for domain, is_target, rows, result in results:
        scaled_time = sources.scaled(domain.time)
        (future if is_target else past).append(
            {
                "name": domain.name,
                "time": domain.time,
                "n": len(rows),
                **result.scores,
                **({"coverage": _coverage(result, interval, scaled_time - 1)} if interval else {}),
                "loss": result.loss if np.isfinite(result.loss) else None,
                "coefficients": model.coefficients(scaled_time).tolist(),
            }
        )
        if is_target:
            outcomes[domain.name] = result

    metrics = {
        headline: fmean(domain[headline] for domain in future) if future else None,
        **({"interval": interval} if interval else {}),
        "scores": {
            over: summary({"sources": past, "domains": future}, headline, over)
            for over in get_args(Over)[: 4 if future else 1]
        },
        "domains": future,
        "sources": past,
        "members": [m if isinstance(m, str) else "own" for m in mixture.members],
        "effective_snapshots": effective_snapshots([domain["coefficients"] for domain in future]),
        "coefficient_movement": movement([domain["coefficients"] for domain in past + future]),
        "disagreement": disagreement(trained, mixture),
        "notes": mixture.notes,
        "provenance": _provenance(trained, scored.store, fitting, time.monotonic() - started),
    }
    return metrics, outcomes


def interval_of(trained: TrainedRun, mixture: Mixture) -> Interval | None:
    """A number's prediction interval, from the backtests or else from held-out source rows.

    Only the errors of a backtest include the drift.
    """
    setup = trained.setup
    if not isinstance(setup.objective, Regression):
        return None
    if "interval" in mixture.notes:
        return dict(mixture.notes["interval"])
    model = trained.averaged(mixture)
    scores = [
        score(model, setup.batch_loader, rows) for rows in setup.sources.validation if len(rows)
    ]
    predictions, labels = np.hstack([(each.predictions, each.labels) for each in scores])
    return interval_from(predictions, labels, least=setup.objective.least)


def run(spec: ResultSpec, runtime: Runtime) -> None:
    folder = runtime.results / spec.result.folder
    trained = TrainedRun(spec, runtime)
    metrics, outcomes = evaluate(trained, *fitted_mixture(trained))
    lines = (
        f"{domain},{label},{guess}\n"
        for domain, each in outcomes.items()
        for label, guess in zip(each.labels.tolist(), each.predictions.tolist(), strict=True)
    )
    write_text(folder / layout.PREDICTIONS, "domain,label,prediction\n" + "".join(lines))
    write_json(folder / layout.METRICS, metrics)
    if outcomes:
        headline, value = next(iter(metrics.items()))
        log.info("target %s %.3g", headline, value)


def _coverage(result: Score, interval: Interval, ahead: float) -> float:
    _, low, high = bounds(result.predictions.astype(float), interval, ahead).T
    return 100 * float(((low <= result.labels) & (result.labels <= high)).mean())


def _provenance(
    trained: TrainedRun, store: Store, fitting: dict[str, Any], seconds: float
) -> dict[str, Any]:
    spec = trained.spec
    stages = {"train": {key: value for key, value in trained.facts.items() if key != "columns"}}
    if trained.needs.experts:
        stages["experts"] = dict(trained.recordings["experts_facts"])
    stages |= {"fit": fitting, "evaluate": stage_record(trained.setup.device, seconds)}
    return {
        "settings": spec.model_dump(mode="json", exclude={"code"}),
        "seed": spec.run.seed,
        "data": {"fingerprint": store.fingerprint, "notes": store.notes},
        "code": spec.code,
        "kept": [record for stage in stages.values() for record in stage.pop("kept", [])],
        "stages": stages,
    }
