"""One line of `twa doctor` or `twa check`."""

from typing import NamedTuple


class Check(NamedTuple):
    passed: bool
    message: str
    """What was found and, if the check failed, the remedy."""

    @property
    def line(self) -> str:
        label = "ok       " if self.passed else "PROBLEM  "
        return label + self.message.replace("\n", "\n" + " " * len(label))
