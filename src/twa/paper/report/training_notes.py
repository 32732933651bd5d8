"""Notes for a caption on the precision and validation of the trainings behind its results."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from twa.paper.report.specs import CellSpec

StageFacts = Mapping[CellSpec, Sequence[Mapping[str, Any]]]
"""The recorded facts of the trainings and experts behind each cell."""

_CELL_NAMERS: tuple[Callable[[CellSpec], str], ...] = (
    lambda cell: cell.row,
    lambda cell: cell.column_name,
    lambda cell: cell.group or cell.row,
    lambda cell: f"{cell.group} {cell.row}".strip(),
)


def precision_notes(stages: StageFacts) -> list[str]:
    """A note on which cells trained in which precision, if that is not the same for all."""
    used = {
        cell: {facts["precision"] for facts in each if "precision" in facts}
        for cell, each in stages.items()
    }
    precisions = sorted(set().union(*used.values()))
    if len(precisions) < 2:
        return []
    listed = "; ".join(f"{name} for {_cells_with(used, name)}" for name in precisions)
    return [f"Not all results were trained in the same precision: {listed}."]


def validation_notes(stages: StageFacts) -> list[str]:
    """A note on the cells that were validated on only some of their held-out samples."""
    sampled = {
        cell: {"validated_on" in facts for facts in each if "steps" in facts}
        for cell, each in stages.items()
    }
    found = [f["validated_on"] for each in stages.values() for f in each if "validated_on" in f]
    if not found:
        return []
    fewest = min(found, key=lambda counts: counts["samples"] / counts["of"])
    return [
        f"For {_cells_with(sampled, True)}, training was validated on a fixed sample of the "
        f"held-out data (down to {fewest['samples']:,} of {fewest['of']:,}), since all of it "
        "would have cost more than the training."
    ]


def _cells_with(values: Mapping[CellSpec, set[Any]], wanted: object) -> str:
    """The cells that have this value, named by rows, columns or groups: whichever is most exact."""

    def by_name(namer: Callable[[CellSpec], str]) -> dict[str, set[Any]]:
        found: dict[str, set[Any]] = {}
        for cell, each in values.items():
            found.setdefault(namer(cell), set()).update(each)
        return found

    def ambiguous_cells(namer: Callable[[CellSpec], str]) -> int:
        named = by_name(namer)
        return sum(len(named[namer(cell)]) > 1 for cell in values)

    named = by_name(min(_CELL_NAMERS, key=ambiguous_cells))
    return ", ".join(
        name if len(each) == 1 else f"part of {name}"
        for name, each in named.items()
        if wanted in each
    )
