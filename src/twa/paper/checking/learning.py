"""Whether a whole run ends with sensible scores."""

from typing import Any

from twa.errors import UserError
from twa.paper.checking.processes import Caller
from twa.paper.checking.subject import Subject
from twa.system import layout
from twa.system.files import read_json

_LEAST_ACCURACY = 85


def learns_an_easy_task(subject: Subject, elsewhere: Caller) -> str:
    metrics = _metrics(subject)
    found = " and ".join(f"{each['accuracy']:.0f} % with {name}" for name, each in metrics.items())
    if any(each["accuracy"] <= _LEAST_ACCURACY for each in metrics.values()):
        raise UserError(
            f"It scores {found} on an easy task, where guessing gives 33 and plain training 100. "
            "If it only needs longer, add --config 'recipes={check: {training: {steps: 300}}}'."
        )
    device = metrics[subject.strategies[0]]["provenance"]["stages"]["train"]["device"]
    return f"It learns an easy task, on {device}: {found}."


def can_be_trained_on(subject: Subject, elsewhere: Caller) -> str:
    (metrics,) = _metrics(subject).values()
    domains = metrics["sources"] + metrics["domains"]
    if odd := [domain["name"] for domain in domains if domain["loss"] is None]:
        raise UserError(f"The loss is not finite in domain {odd[0]}. Look for NaN in its inputs.")
    return "A small network trains on it, and has a finite loss in every domain."


def _metrics(subject: Subject) -> dict[str, dict[str, Any]]:
    subject.scratch.build(*subject.folders)
    files = [subject.scratch.results / folder / layout.METRICS for folder in subject.folders]
    return dict(zip(subject.strategies, map(read_json, files), strict=True))
