"""What a caller asks of the readers of files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from twa.fit.columns.cells import name_key

if TYPE_CHECKING:  # An export runs this module without pydantic.
    from twa.fit.reading.description import Reading


@dataclass(frozen=True)
class ReadRequest:
    wanted: Sequence[str]
    """The columns that the caller needs, the time first. They show which row is the header."""
    reading: "Reading"
    optional: str = ""
    """One of `reading.columns` that a file may lack."""
    notes: list[str] = field(default_factory=list)
    """What the readers skipped or assumed. They append to it."""
    fitted_time_format: str | None = None
    """The time format of the model that the rows are for, to tell which folders are times."""

    def count_wanted(self, row: Sequence[str | None]) -> int:
        """How many of the wanted names are among the row's cells, in any spelling."""
        words = {name_key(cell) for cell in row if cell and not cell.replace(".", "").isdigit()}
        return sum(name in row or name_key(name) in words for name in self.wanted)
