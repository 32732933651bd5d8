"""The checks of `twa check`, and which of them each family of plug-ins must pass.

A check returns a sentence on what it verified, or raises a UserError that names the remedy.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from twa.algorithms.base import Algorithm
from twa.errors import Interrupted, UserError
from twa.models.base import Network
from twa.paper.checking.processes import Caller, in_a_new_process, in_this_process
from twa.paper.checking.scratch import Scratch
from twa.paper.checking.subject import Subject
from twa.paper.slurm.check import Check
from twa.settings.plugins import Family
from twa.system import layout, tensors
from twa.system.files import read_json
from twa.training.checkpoint import Checkpoint
from twa.training.order import Order
from twa.training.setup import Setup
from twa.training.train import train

_SEEDING_ADVICE = (
    "Draw from the global generators of torch, numpy.random or random, or seed your own from them. "
    "The order of a set of strings, and the clock, also differ from run to run."
)
_STOP_EVERY = 0.22
"""The share of all steps between stops. The four stops fall inside phases, not between them."""
_COMPARED_RECORDINGS = "last", "best", "snapshots"
_MIN_ACCURACY = 85


def has_right_shapes(subject: Subject, call_isolated: Caller) -> str:
    """Check the shapes of the features, the logits and the loss."""
    setup = subject.scratch.setup(subject.run)
    trainer = setup.new_algorithm()
    trainer.prepare(setup.sources, setup.batch_loader)
    _check_outputs(trainer, setup)
    with warnings.catch_warnings():
        # torch only warns when a loss broadcasts its two arguments against each other.
        warnings.filterwarnings("error", "Using a target size")
        _check_loss(trainer, setup)
    return "Its outputs and its loss have the right shapes."


@torch.no_grad()
def _check_outputs(trainer: Algorithm, setup: Setup) -> None:
    model = trainer.model
    model.eval()
    for count in 5, 1:
        batch = setup.batch_loader.batch(np.asarray(setup.sources.training[-1][:count]))
        if isinstance(model, Network):
            _check_shape(
                model.features(batch.x), (count, model.width), "The features", "samples, width"
            )
        logits = model(batch.x, batch.t)
        _check_shape(logits, (count, setup.task.shape.classes), "The logits", "samples, classes")


def _check_loss(trainer: Algorithm, setup: Setup) -> None:
    phase = next(phase for phase in trainer.phases() if phase.steps)
    order = Order(phase, setup.sources.training, [0])
    batch = setup.batch_loader.batch(order.rows(0), order.groups)
    trainer.train()
    trainer.begin(phase)
    if type(trainer).update is Algorithm.update:
        loss = trainer.loss(batch)
    else:
        loss = trainer.update(batch, trainer.optimizers(phase), phase, 0)
    _check_shape(loss, (), "The loss", "one number")


def _check_shape(value: Any, shape: tuple[int, ...], what: str, meaning: str) -> None:
    found = tuple(value.shape) if isinstance(value, Tensor) else f"a {type(value).__name__}"
    if found != shape:
        raise UserError(f"{what} must be a tensor of shape {shape} ({meaning}), not {found}.")


def repeats_without_targets(subject: Subject, call_isolated: Caller) -> str:
    """Check that the seed and the sources alone decide the weights.

    One more training, on a noisy target, shows both. If it differs, a third tells which failed.
    """
    subject.scratch.build(*subject.folders)
    expected = _weight_files(subject, subject.scratch)
    noise = {"datasets": {subject.run.split.dataset: {"ends_in_noise": True}}}
    noisy, again = (
        subject.scratch.in_subfolder("noisy").with_overrides(noise),
        subject.scratch.in_subfolder("again"),
    )
    call_isolated(noisy.build, *subject.folders)
    if _weight_files(subject, noisy) == expected:
        return "One seed gives the same bits twice, whatever the target holds."
    call_isolated(again.build, *subject.folders)
    if _weight_files(subject, again) != expected:
        raise UserError(f"One seed gave two results. {_SEEDING_ADVICE}")
    raise UserError("Its weights change when only the target's samples do, so it reads the target.")


def reads_the_same_twice(subject: Subject, call_isolated: Caller) -> str:
    """Check that a dataset has the same fingerprint when it is read again."""
    folder = layout.DATA.format(dataset=subject.name)
    first, again = subject.scratch, subject.scratch.in_subfolder("again")
    first.build(folder)
    call_isolated(again.build, folder)
    one, other = (read_json(each.results / folder / layout.STORE, 3) for each in (first, again))
    if one["fingerprint"] != other["fingerprint"]:
        raise UserError(f"Reading it twice gave different samples. {_SEEDING_ADVICE}")
    samples = sum(domain["n"] for domain in one["domains"])
    return f"It gives the same {samples:,} samples in {len(one['domains'])} domains twice."


def _weight_files(subject: Subject, scratch: Scratch) -> dict[str, bytes]:
    folders = [subject.run.folder, *subject.folders]
    return {
        f"{folder}/{file.name}": file.read_bytes()
        for folder in folders
        for file in (scratch.results / folder).glob("*.safetensors")
    }


class _StopAfterSteps(Checkpoint):
    """A checkpoint that stops the training after some steps, as a signal would."""

    def __init__(self, folder: Path, setup: Setup, steps: int) -> None:
        super().__init__(folder, setup)
        self._steps_left = steps

    def is_due(self) -> bool:
        self._steps_left -= 1
        self.stop_asked = self.stop_asked or self._steps_left <= 0
        return self.stop_asked


def resumes_exactly(subject: Subject, call_isolated: Caller) -> str:
    """Check that a training that is stopped and resumed ends with the same weights."""
    subject.scratch.build(subject.run.folder)
    results = subject.scratch.results
    uninterrupted = [
        (results / subject.run.recording(name)).read_bytes() for name in _COMPARED_RECORDINGS
    ]
    call_isolated(_resume, subject, 3)
    if call_isolated(_resume, subject, 10) != uninterrupted:
        raise UserError(
            "A training that was stopped and resumed ended with other weights. It keeps some "
            "state where a checkpoint does not look: in `unsaved`, in a library, or in a file. "
            "Keep that in an attribute of the Trainer."
        )
    return "A training that is stopped and resumed ends with the same bits."


def _resume(subject: Subject, count: int) -> list[bytes] | None:
    """Resume the training up to `count` times. Returns its weight files, if it finishes."""
    setup = subject.scratch.setup(subject.run)
    steps = max(1, round(_STOP_EVERY * _total_steps(setup)))
    folder = subject.scratch.results / "stopped" / subject.run.folder
    for _ in range(count):
        with suppress(Interrupted):
            recordings = train(setup, _StopAfterSteps(folder, setup, steps))
            return [tensors.to_bytes(recordings[name]) for name in _COMPARED_RECORDINGS]
    return None


def _total_steps(setup: Setup) -> int:
    trainer = setup.new_algorithm()
    trainer.prepare(setup.sources, setup.batch_loader)
    return sum(phase.steps for phase in trainer.phases())


def learns_an_easy_task(subject: Subject, call_isolated: Caller) -> str:
    """Check that each of the subject's strategies scores well on the easy task."""
    metrics = _metrics(subject)
    found = " and ".join(f"{each['accuracy']:.0f} % with {name}" for name, each in metrics.items())
    if any(each["accuracy"] <= _MIN_ACCURACY for each in metrics.values()):
        raise UserError(
            f"It scores {found} on an easy task, where guessing gives 33 and plain training 100. "
            "If it only needs longer, add --config 'recipes={check: {training: {steps: 300}}}'."
        )
    device = metrics[subject.strategies[0]]["provenance"]["stages"]["train"]["device"]
    return f"It learns an easy task, on {device}: {found}."


def can_be_trained_on(subject: Subject, call_isolated: Caller) -> str:
    """Check that a small network has a finite loss in every domain of a dataset."""
    (metrics,) = _metrics(subject).values()
    domains = metrics["sources"] + metrics["domains"]
    if not_finite := [domain["name"] for domain in domains if domain["loss"] is None]:
        raise UserError(
            f"The loss is not finite in domain {not_finite[0]}. Look for NaN in its inputs."
        )
    return "A small network trains on it, and has a finite loss in every domain."


def _metrics(subject: Subject) -> dict[str, dict[str, Any]]:
    """The metrics of each of the subject's strategies, built if need be."""
    subject.scratch.build(*subject.folders)
    files = [subject.scratch.results / folder / layout.METRICS for folder in subject.folders]
    return dict(zip(subject.strategies, map(read_json, files), strict=True))


CHECKS: dict[Family, list[Callable[[Subject, Caller], str]]] = {
    "algorithms": [has_right_shapes, repeats_without_targets, resumes_exactly, learns_an_easy_task],
    "models": [has_right_shapes, repeats_without_targets, resumes_exactly, learns_an_easy_task],
    "strategies": [repeats_without_targets, learns_an_easy_task],
    "datasets": [reads_the_same_twice, can_be_trained_on],
}


def run_checks(subject: Subject, call_isolated: Caller = in_a_new_process) -> Iterator[Check]:
    """Run the subject's checks up to the first failure, since each relies on those before it."""
    for check in CHECKS[subject.family]:
        try:
            yield Check(True, in_this_process(check, subject, call_isolated))
        except UserError as error:
            yield Check(False, str(error))
            return
