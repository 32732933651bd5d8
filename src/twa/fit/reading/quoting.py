"""Lines of CSV as rows of cells. Each row's quotes are judged alone, so damage stays in its row."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, tee
from typing import NamedTuple

_LONGEST_CELL = 2**24
"""How far the end of a quoted cell is looked for, in characters."""


class Row(NamedTuple):
    line: int
    cells: list[str]
    doubt: str = ""
    """What the user should know about its quotes."""


_STRAY = "A quote does not enclose its cell"
_SWALLOWING = "A quoted cell takes in lines that look like rows"


class Splitter:
    """`width` is the table's, if known. It decides between readings of a row with odd quotes."""

    def __init__(self, separator: str, width: int = 0) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
        self._separator, self._width = separator, width
        mark = re.escape(separator)
        self._cell = re.compile(rf'{mark} *(?:"((?:[^"]|"")*+)" *?(?={mark}|$)|([^{mark}]*))')
        self._lines_searched = 0

    def rows(self, lines: Iterable[str]) -> Iterator[Row]:
        """Blank lines are left out."""
        lines, number, searched_to = iter(lines), 0, 0
        while line := next(lines, ""):
            number += 1
            if '"' not in line:
                if line != "\n":
                    yield Row(number, self._unquoted(line))
                continue
            if number < searched_to:  # Searching the same lines again could take quadratic time.
                cells, length, doubt = self._quoted(line, iter(()))
            else:
                lines, following = tee(lines)
                cells, length, doubt = self._quoted(line, following)
                searched_to = number + self._lines_searched - 1
                del following  # It would hold on to every line after it.
            yield Row(number, cells, doubt)
            number += len(list(islice(lines, length - 1)))

    def _unquoted(self, line: str) -> list[str]:
        line = line.removesuffix("\n")
        if self._separator == " ":  # Columns that are lined up with spaces have runs of them.
            return re.split(" +", line.lstrip(" "))
        return line.split(self._separator)

    def _quoted(self, line: str, following: Iterator[str]) -> tuple[list[str], int, str]:
        """The first reading that fits the table, or else the first."""
        self._lines_searched = 0
        misfits = []
        for reading in self._readings(line, following):
            if self._fits(reading[0]):
                return reading
            misfits.append(reading)
        return misfits[0]

    def _readings(
        self, line: str, following: Iterator[str]
    ) -> Iterator[tuple[list[str], int, str]]:
        """Each with its number of lines and its doubt. The standard comes first."""
        for escape, ahead in zip([None, "\\"], tee(following), strict=True):
            cells, taken = self._by_library(chain([line], ahead), escape, strict=True)
            if cells and not self._are_rows(taken):
                yield cells, len(taken), ""
            elif cells and self._separator != "\t":  # Those are often written with no quoting.
                yield cells, len(taken), _SWALLOWING
        yield self._as_written(line), 1, _STRAY
        # Text after a closing quote, as in "a, b" c.
        yield self._by_library([line], None, strict=False)[0], 1, _STRAY

    def _by_library(
        self, lines: Iterable[str], escape: str | None, strict: bool
    ) -> tuple[list[str], list[str]]:
        """The first row's cells, or none if its quotes are wrong, and the lines that it took."""
        taken: list[str] = []

        def taking() -> Iterator[str]:
            for line in lines:
                taken.append(line)
                yield line

        reader = csv.reader(
            taking(),
            delimiter=self._separator,
            escapechar=escape,
            skipinitialspace=True,
            strict=strict,
        )
        try:
            cells = next(reader)
        except csv.Error:
            cells = []
        self._lines_searched = max(self._lines_searched, len(taken))
        return cells, taken

    def _as_written(self, line: str) -> list[str]:
        """A cell is quoted only if a quote also ends it. Any other quote is text."""
        cells = self._cell.findall(self._separator + line.removesuffix("\n"))
        return [quoted.replace('""', '"') or plain for quoted, plain in cells]

    def _are_rows(self, lines: list[str]) -> bool:
        """Whether most lines of what seems to be one row would be whole rows by themselves."""
        if len(lines) == 1 or self._width < 2:
            return False
        fitting = [self._fits(self._as_written(line)) for line in lines if line.strip()]
        return sum(fitting) > len(fitting) / 2

    def _fits(self, cells: list[str]) -> bool:
        if not self._width:
            return True
        return len(cells) >= self._width and not "".join(cells[self._width :]).strip()
