"""The checks of each family. One returns what it found, or raises a UserError with the remedy."""

from collections.abc import Callable, Iterator

from twa.errors import UserError
from twa.paper.checking.learning import can_be_trained_on, learns_an_easy_task
from twa.paper.checking.processes import Caller, in_a_new_process, in_this_process
from twa.paper.checking.repeating import reads_the_same_twice, repeats_without_targets
from twa.paper.checking.resuming import resumes_exactly
from twa.paper.checking.shapes import has_right_shapes
from twa.paper.checking.subject import Subject
from twa.paper.slurm.check import Check
from twa.settings.plugins import Family

CHECKS: dict[Family, list[Callable[[Subject, Caller], str]]] = {
    "algorithms": [has_right_shapes, repeats_without_targets, resumes_exactly, learns_an_easy_task],
    "models": [has_right_shapes, repeats_without_targets, resumes_exactly, learns_an_easy_task],
    "strategies": [repeats_without_targets, learns_an_easy_task],
    "datasets": [reads_the_same_twice, can_be_trained_on],
}


def findings(subject: Subject, elsewhere: Caller = in_a_new_process) -> Iterator[Check]:
    """Up to the first failure, since each check relies on those before it."""
    for check in CHECKS[subject.family]:
        try:
            yield Check(True, in_this_process(check, subject, elsewhere))
        except UserError as error:
            yield Check(False, str(error))
            return
