"""Whether a training that is stopped again and again ends as one that is not."""

from contextlib import suppress
from pathlib import Path

from twa.errors import Interrupted, UserError
from twa.paper.checking.processes import Caller
from twa.paper.checking.subject import Subject
from twa.system import tensors
from twa.training.checkpoint import Checkpoint
from twa.training.setup import Setup
from twa.training.train import train

_SHARE_OF_AN_ATTEMPT = 0.22
"""Of all steps. That gives four stops, which fall inside phases and not between them."""
_COMPARED = "last", "best", "snapshots"


class _Impatient(Checkpoint):
    """Stops the training after so many steps, as a signal would."""

    def __init__(self, folder: Path, setup: Setup, steps: int) -> None:
        super().__init__(folder, setup)
        self._steps_left = steps

    def is_due(self) -> bool:
        self._steps_left -= 1
        self.stop_asked = self.stop_asked or self._steps_left <= 0
        return self.stop_asked


def resumes_exactly(subject: Subject, elsewhere: Caller) -> str:
    subject.scratch.build(subject.run.folder)
    results = subject.scratch.results
    whole = [(results / subject.run.recording(name)).read_bytes() for name in _COMPARED]
    elsewhere(_attempts, subject, 3)
    if elsewhere(_attempts, subject, 10) != whole:
        raise UserError(
            "A training that was stopped and resumed ended with other weights. It keeps some "
            "state where a checkpoint does not look: in `unsaved`, in a library, or in a file. "
            "Keep that in an attribute of the Trainer."
        )
    return "A training that is stopped and resumed ends with the same bits."


def _attempts(subject: Subject, count: int) -> list[bytes] | None:
    """Carry on from the checkpoint. Returns the files of weights, if the training ends."""
    setup = subject.scratch.setup(subject.run)
    steps = max(1, round(_SHARE_OF_AN_ATTEMPT * _total_steps(setup)))
    folder = subject.scratch.results / "stopped" / subject.run.folder
    for _ in range(count):
        with suppress(Interrupted):
            made = train(setup, _Impatient(folder, setup, steps))
            return [tensors.to_bytes(made[name]) for name in _COMPARED]
    return None


def _total_steps(setup: Setup) -> int:
    trainer = setup.new_algorithm()
    trainer.prepare(setup.sources, setup.batch_loader)
    return sum(phase.steps for phase in trainer.phases())
