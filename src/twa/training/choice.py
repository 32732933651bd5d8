"""The choose stage: the best of a search's trials, by scores that come from sources alone."""

import logging
import math
from statistics import fmean
from typing import Any

from twa.errors import UserError
from twa.scores.summaries import Over, headline, sign_of, summary
from twa.settings.specs import ChoiceSpec
from twa.system.files import read_json, write_json
from twa.system.layout import folder_of
from twa.system.runtime import Runtime

log = logging.getLogger(__name__)


def _score(metrics: dict[str, Any]) -> tuple[float, float]:
    """The accuracy or RMSE, and the loss. Only a backtest has targets, which are our sources."""
    over: Over = "mean" if metrics["domains"] else "in-distribution"
    losses = [domain["loss"] for domain in metrics["domains"] or metrics["sources"]]
    loss = math.inf if None in losses else fmean(losses)
    return summary(metrics, headline(metrics), over), loss


def run(spec: ChoiceSpec, runtime: Runtime) -> None:
    trials, merits = [], {}
    each_trial = zip(spec.points, spec.facts, spec.versions, strict=True)
    for number, (point, facts, file) in enumerate(each_trial, 1):
        trial = {"trial": number, "settings": point, "run": folder_of(facts), "scores": file}
        trials.append(trial)
        metrics = read_json(runtime.results / file)
        if failure := metrics["notes"].get("diverged"):
            trial["diverged"] = failure
            continue
        metric = headline(metrics)
        score, loss = _score(metrics)
        trial[metric] = score
        merits[number] = sign_of(metric) * score, -loss  # The loss decides a tie.
    if not merits and not spec.may_diverge:
        raise UserError(f"Every trial diverged. The first said: {trials[0]['diverged']}")
    chosen = max(merits, key=merits.__getitem__, default=1)
    write_json(
        runtime.results / spec.choice, {"rule": spec.rule, "chosen": chosen, "trials": trials}
    )
    log.info("trial %d of %d: %s", chosen, len(trials), spec.points[chosen - 1])
