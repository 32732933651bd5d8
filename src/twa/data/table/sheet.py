"""One file's cells, as text, and how rows of text become them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from twa.data.table import limits
from twa.data.table.cells import name_key, tidy
from twa.data.table.description import Reading
from twa.errors import UserError

Row = tuple[int, list[str]]
"""The line on which it starts, and its cells."""
HEAD = 200
"""How many rows may come before the header."""
BATCH_CELLS = 500_000


@dataclass(frozen=True)
class Search:
    """What is looked for in a file."""

    wanted: Sequence[str]
    """Names that mark the header."""
    reading: Reading
    optional: str | None = None
    """One of `reading.columns` that a file may lack."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Sheet:
    path: Path
    cells: pa.Table
    """Trimmed text, with no nulls."""
    lines: NDArray[np.int64]
    line_word: str = "line"

    @classmethod
    def of(
        cls,
        path: Path,
        names: Sequence[str],
        columns: Iterable[pa.ChunkedArray],
        lines: Sequence[int] | NDArray[np.int64],
        line_word: str = "line",
    ) -> "Sheet":
        trimmed = [pc.utf8_trim_whitespace(column.fill_null("")) for column in columns]
        return cls(
            path, pa.table(trimmed, _distinct(names)), np.asarray(lines, np.int64), line_word
        )

    def place(self, row: int) -> str:
        return f"{self.path.name}, {self.line_word} {self.lines[row]}"


def _distinct(names: Sequence[str]) -> list[str]:
    seen: Counter[str] = Counter()
    result = []
    for position, name in enumerate(names, 1):
        name = " ".join(tidy(name).split()) or f"unnamed {position}"
        seen[name_key(name)] += 1
        result.append(name if seen[name_key(name)] == 1 else f"{name} ({seen[name_key(name)]})")
    return result


@dataclass(frozen=True)
class Header:
    names: Sequence[str]
    above: int
    """How many rows come before the table."""
    is_in_file: bool
    fit: tuple[int, int, int]
    """The larger, the surer that this is the table: names found, names given, regular cells."""


def is_blank(cells: list[str]) -> bool:
    return not (cells and (cells[0].strip() or "".join(cells).strip()))


def find_header(head: Sequence[list[str]], search: Search) -> Header:
    """`head` holds the first rows that are not blank."""
    wanted = {name_key(name) for name in search.wanted}
    found = [len(wanted.intersection(map(name_key, cells))) for cells in head]
    width, alike = Counter(len(cells) for cells in head).most_common(1)[0]
    regular = alike if width > 1 else 0
    given = search.reading.columns
    if max(found) > (len(wanted) / 2 if given else 0):
        # Of equals the widest: a title may happen to be a column's name.
        row = max(range(len(head)), key=lambda k: (found[k], len(head[k]) >= width))
        return Header(head[row], row, True, (found[row], 0, regular))
    fewer = [name for name in given if name_key(name) != name_key(search.optional or "")]
    for names in (given, fewer) if given else ():
        fitting = [len(cells) >= len(names) and is_blank(cells[len(names) :]) for cells in head]
        if sum(fitting) > len(head) / 2:
            return Header(names, fitting.index(True), False, (0, sum(fitting), regular))
    row = next(k for k, cells in enumerate(head) if len(cells) == width)
    return Header(head[row], row, True, (0, 0, regular))


def sheet_from(path: Path, rows: Iterable[Row], search: Search, line_word: str = "line") -> Sheet:
    skipped: dict[str, list[int]] = {}
    filled = _without_blanks(rows, skipped)
    if not (head := list(islice(filled, HEAD))):
        raise UserError(f"{path} is empty.")
    header = find_header([cells for _, cells in head], search)
    width, given = len(header.names), search.reading.columns
    if given and not any(header.fit[:2]):
        raise UserError(f"--columns names {len(given)} columns, but {path} has {width}.")
    limits.check_size(1, width, path)
    skipped["above the table"] = [line for line, _ in head[: header.above]]
    body = _regular(chain(head[header.above + header.is_in_file :], filled), header, path, skipped)

    lines: list[int] = []
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    while batch := list(islice(body, max(100, BATCH_CELLS // width))):
        lines += [line for line, _ in batch]
        limits.check_size(len(lines), width, path)
        flat = pa.array([cell for _, cells in batch for cell in cells], pa.string())
        for position, column in enumerate(chunks):
            column.append(flat.take(np.arange(position, len(flat), width)))
    for what, where in skipped.items():
        if where:
            done = "Filled with gaps" if what == _SHORT else "Skipped"
            first = f"{path.name}, {line_word} {where[0]}"
            search.notes.append(f"{done}: {counted(len(where), 'row')} {what} (first: {first}).")
    columns = (pa.chunked_array(chunks.pop(0), pa.string()) for _ in range(width))
    return Sheet.of(path, header.names, columns, lines, line_word)


_SHORT = "with too few cells"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


def _without_blanks(rows: Iterable[Row], skipped: dict[str, list[int]]) -> Iterator[Row]:
    waiting: list[int] = []  # Blank rows at the end are not worth a word.
    for row in rows:
        if is_blank(row[1]):
            waiting.append(row[0])
            continue
        if waiting:
            skipped.setdefault("with nothing in", []).extend(waiting)
            waiting.clear()
        yield row


def _regular(
    rows: Iterable[Row], header: Header, path: Path, skipped: dict[str, list[int]]
) -> Iterator[Row]:
    names, width = list(header.names), len(header.names)
    for line, cells in rows:
        if len(cells) > width:
            if not is_blank(cells[width:]):
                raise UserError(
                    f"{path}, line {line}, has {len(cells)} cells, and the table {width} columns. "
                    "Put a cell in quotes if it holds the separator."
                )
            del cells[width:]
        elif len(cells) == 1 < width and cells[0].startswith(("#", "```")):
            skipped.setdefault("of comment", []).append(line)
            continue
        elif len(cells) < width:
            skipped.setdefault(_SHORT, []).append(line)
            cells += [""] * (width - len(cells))
        if cells[-1] == names[-1] and cells[1:] == names[1:] and tidy(cells[0]) == names[0]:
            skipped.setdefault("repeating the header", []).append(line)
            continue
        yield line, cells
