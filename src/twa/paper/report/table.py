"""A table as data: what each kind of table builds, and the one renderer draws."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from twa.paper.report.specs import CellSpec

MISSING = "n/a"


@dataclass(frozen=True)
class Cell:
    place: CellSpec
    """Its group, row and column, and the published value."""
    mean: float | None = None
    std: float | None = None
    seeds: int | None = None
    text: str | None = None
    """Shown in place of the mean and the deviation."""
    mark: str = ""
    best: bool = False
    decimals: int = 1

    @property
    def is_missing(self) -> bool:
        return self.text is None and self.mean is None

    def shown(self) -> str:
        if self.text is not None:
            return self.text
        if self.mean is None:
            return MISSING
        numbers = [value for value in (self.mean, self.std) if value is not None]
        return " ± ".join(f"{value:,.{self.decimals}f}" for value in numbers) + self.mark

    def shown_reported(self) -> str:
        if not self.place.reported:
            return ""
        damaged = "†" if self.place.damaged else ""
        incomparable = "‡" if self.place.incomparable else ""
        return self.place.reported + damaged + incomparable

    def difference(self) -> float | None:
        """Measured minus reported."""
        theirs = self.published()[0]
        return None if self.mean is None or theirs is None else self.mean - theirs

    def agrees(self) -> bool | None:
        """Whether they differ by at most twice their combined deviation, if that can be told."""
        place, difference = self.place, self.difference()
        if place.damaged or place.incomparable or not place.reported or self.is_missing:
            return None
        if difference is None:
            return self.text == place.reported
        spreads = [spread for spread in (self.std, self.published()[1]) if spread is not None]
        if self.seeds and not spreads:
            return None
        return abs(round(difference, self.decimals)) <= 2 * math.hypot(*spreads)

    def published(self) -> tuple[float | None, float | None]:
        """The reported mean and deviation, as far as they are numbers."""
        mean, _, std = (self.place.reported or "").replace(",", "").rstrip("%").partition("±")
        try:
            return float(mean), float(std) if std else None
        except ValueError:
            return None, None


@dataclass(frozen=True)
class Line:
    """One printed row."""

    group: str
    label: str
    texts: list[str]
    bold: list[bool]
    is_reported: bool = False
    starts_group: bool = False


@dataclass(frozen=True)
class ResultTable:
    caption: str
    notes: Sequence[str]
    stub: tuple[str, str]
    cells: Sequence[Cell]

    @property
    def columns(self) -> list[tuple[str, str]]:
        """Each column's heading and label."""
        return list(dict.fromkeys((cell.place.heading, cell.place.column) for cell in self.cells))

    def headings(self) -> list[tuple[str, int]]:
        """The line above the columns' labels, if there is one: each text and its width."""
        headings = [heading for heading, _ in self.columns]
        return [(text, len(list(run))) for text, run in groupby(headings)] if any(headings) else []

    @property
    def has_groups(self) -> bool:
        return any(cell.place.group for cell in self.cells)

    def full_caption(self) -> str:
        return f"{self.caption} {self.fine_print()}".strip()

    def fine_print(self) -> str:
        notes = list(self.notes)
        if any(cell.place.reported for cell in self.cells):
            notes.append("Rows marked 'reported' are the published values, not measured here.")
        return " ".join([*notes, *self.doubts()])

    def doubts(self) -> list[str]:
        """What the marks on published values mean."""
        notes = []
        flaws = dict.fromkeys(cell.place.damaged for cell in self.cells if cell.place.damaged)
        if flaws:
            notes.append(f"† Doubtful as published: {'; '.join(flaws)}.")
        places = (cell.place for cell in self.cells if cell.place.reported)
        if reasons := dict.fromkeys(place.incomparable for place in places if place.incomparable):
            notes.append(f"‡ Not comparable: {'; '.join(reasons)}.")
        return notes

    def grid(self) -> dict[str, dict[str, list[Cell | None]]]:
        """By group and row, the cell in each column."""
        columns = self.columns
        groups: dict[str, dict[str, list[Cell | None]]] = {}
        for cell in self.cells:
            place = cell.place
            row = groups.setdefault(place.group, {}).setdefault(place.row, [None] * len(columns))
            row[columns.index((place.heading, place.column))] = cell
        return groups

    def lines(self) -> list[Line]:
        """Each measured row, with its published values under it."""
        lines: list[Line] = []
        for group, rows in self.grid().items():
            for position, (label, cells) in enumerate(rows.items()):
                texts = [cell.shown() if cell else "" for cell in cells]
                bold = [bool(cell and cell.best) for cell in cells]
                first = position == 0
                lines.append(Line(group if first else "", label, texts, bold, starts_group=first))
                if any(texts := [cell.shown_reported() if cell else "" for cell in cells]):
                    lines.append(
                        Line("", "reported", texts, [False] * len(cells), is_reported=True)
                    )
        return lines


def subscripted(label: str) -> tuple[str, str]:
    """A column's label and its subscript: the paper sets the numbers of `D6-10` low."""
    found = re.fullmatch("D([0-9]+(?:-[0-9]+)?)", label)
    return ("D", found[1].replace("-", "–")) if found else (label, "")
