"""What a caption must say of how its results were trained, from what the trainings recorded."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from twa.paper.report.specs import CellSpec

StageFacts = Mapping[CellSpec, Sequence[Mapping[str, Any]]]
"""For each cell, the facts of its results' trainings and experts."""

_NAMINGS: tuple[Callable[[CellSpec], str], ...] = (
    lambda cell: cell.row,
    lambda cell: cell.column_name,
    lambda cell: cell.group or cell.row,
    lambda cell: f"{cell.group} {cell.row}".strip(),
)


def precision_notes(stages: StageFacts) -> list[str]:
    """Which cells trained in which precision, if that is not the same for all."""
    used = {
        cell: {facts["precision"] for facts in each if "precision" in facts}
        for cell, each in stages.items()
    }
    precisions = sorted(set().union(*used.values()))
    if len(precisions) < 2:
        return []
    listed = "; ".join(f"{name} for {_places(used, name)}" for name in precisions)
    return [f"Not all results were trained in the same precision: {listed}."]


def validation_notes(stages: StageFacts) -> list[str]:
    """Which cells were validated on only some of their held-out samples."""
    sampled = {
        cell: {"validated_on" in facts for facts in each if "steps" in facts}
        for cell, each in stages.items()
    }
    found = [f["validated_on"] for each in stages.values() for f in each if "validated_on" in f]
    if not found:
        return []
    fewest = min(found, key=lambda counts: counts["samples"] / counts["of"])
    return [
        f"For {_places(sampled, True)}, training was validated on a fixed sample of the held-out "
        f"data (down to {fewest['samples']:,} of {fewest['of']:,}), since all of it would have "
        "cost more than the training."
    ]


def _places(values: Mapping[CellSpec, set[Any]], wanted: object) -> str:
    """The cells that have this value, named by rows, columns or groups: whichever is most exact."""

    def by_name(naming: Callable[[CellSpec], str]) -> dict[str, set[Any]]:
        found: dict[str, set[Any]] = {}
        for cell, each in values.items():
            found.setdefault(naming(cell), set()).update(each)
        return found

    def vague_cells(naming: Callable[[CellSpec], str]) -> int:
        named = by_name(naming)
        return sum(len(named[naming(cell)]) > 1 for cell in values)

    named = by_name(min(_NAMINGS, key=vague_cells))
    return ", ".join(
        name if len(each) == 1 else f"part of {name}"
        for name, each in named.items()
        if wanted in each
    )
