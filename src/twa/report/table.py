"""A table as data: what each kind of table builds, and the one renderer draws."""

from collections.abc import Sequence
from dataclasses import dataclass

from twa.report.specs import CellSpec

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

    def shown(self) -> str:
        if self.text is not None:
            return self.text
        if self.mean is None:
            return MISSING
        numbers = [value for value in (self.mean, self.std) if value is not None]
        return " ± ".join(f"{value:.{self.decimals}f}" for value in numbers) + self.mark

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
class Table:
    caption: str
    notes: Sequence[str]
    stub: tuple[str, str]
    cells: Sequence[Cell]

    @property
    def columns(self) -> list[tuple[str, str]]:
        """Each column's heading and label."""
        return list(dict.fromkeys((cell.place.heading, cell.place.column) for cell in self.cells))

    @property
    def has_groups(self) -> bool:
        return any(cell.place.group for cell in self.cells)

    def full_caption(self) -> str:
        notes = list(self.notes)
        if any(cell.place.reported for cell in self.cells):
            notes.append("Rows marked 'reported' are the published values, not measured here.")
        flaws = dict.fromkeys(cell.place.damaged for cell in self.cells if cell.place.damaged)
        if flaws:
            notes.append(f"† Doubtful as published: {'; '.join(flaws)}.")
        return " ".join([self.caption, *notes])

    def lines(self) -> list[Line]:
        """Each measured row, with its published values under it."""
        rows: dict[tuple[str, str], dict[tuple[str, str], Cell]] = {}
        for cell in self.cells:
            place = cell.place
            rows.setdefault((place.group, place.row), {})[place.heading, place.column] = cell
        lines: list[Line] = []
        previous = None
        for (group, label), found in rows.items():
            cells = [found.get(column) for column in self.columns]
            texts = [cell.shown() if cell else "" for cell in cells]
            bold = [bool(cell and cell.best) for cell in cells]
            starts = group != previous
            lines.append(Line(group if starts else "", label, texts, bold, starts_group=starts))
            previous = group
            if any(reported := [_reported(cell) for cell in cells]):
                lines.append(Line("", "reported", reported, [False] * len(cells), is_reported=True))
        return lines


def _reported(cell: Cell | None) -> str:
    if not (cell and cell.place.reported):
        return ""
    return cell.place.reported + ("†" if cell.place.damaged else "")
