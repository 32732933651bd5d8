"""What a caption can say before any result exists. `results` holds one result of each cell."""

from twa.paper.jobs.base import BaseProject
from twa.paper.jobs.catalogue import Medium
from twa.paper.jobs.departures import departures
from twa.paper.jobs.descriptions import CellDescription, OutputDescription
from twa.paper.jobs.searches import what_was_searched
from twa.settings.config import Config
from twa.settings.specs import RunSpec
from twa.system.layout import Budget, Result

_USUAL_SEEDS = (0, 1, 2)
_SELECTOR_READING = (
    "TWA's selector accumulates no gradients across batches, and its Time2Vec starts with low "
    "frequencies only; the paper gives neither a count nor a start."
)


def departure_notes(
    project: BaseProject, about: OutputDescription, budget: Budget, results: list[Result]
) -> list[str]:
    """How the runs differ from the paper's."""
    if not results:
        return []
    notes = []
    if budget == "cpu":
        notes.append("Run at the reduced cpu budget, so this is not a reproduction.")
    if about.paper:
        notes += departures(project, results)
        if project.config.seeds != _USUAL_SEEDS:
            seeds = ", ".join(map(str, project.config.seeds))
            notes.append(f"Seeds: {seeds}, not the usual 0, 1, 2.")
    return notes


def missing_cell_notes(about: OutputDescription, budget: Budget, shown: int) -> list[str]:
    whole = max(len(list(about.cells(each))) for each in (budget, "paper"))
    return [f"Shows {shown} of the {whole} cells."] if shown < whole else []


def footnotes(
    project: BaseProject, medium: Medium, about: OutputDescription, results: list[Result]
) -> list[str]:
    of_methods = []
    for result in results:
        spec = project.job(result.run.folder).spec
        assert isinstance(spec, RunSpec)
        of_methods.append(spec.algorithm.declared().footnote)
    notes = [note for note in dict.fromkeys(of_methods) if note]
    notes += about.footnotes
    if medium == "tables" and about.paper and _has_selector(project, results):
        notes.append(_SELECTOR_READING)
    return notes


def search_notes(config: Config, cells: list[CellDescription]) -> list[str]:
    """What was searched for whom. A method goes by the label of its row or column."""
    labels: dict[str, list[str]] = {}
    for cell in cells:
        label = _label(cell)
        if any(_label(other) == label and other.method != cell.method for other in cells):
            label = f"{cell.group.label} {label}".strip()
        for name in cell.method.split("/"):
            if searched := what_was_searched(config, name):
                labels.setdefault(searched, []).append(label)
    return [f"For {', '.join(dict.fromkeys(each))}, {what}." for what, each in labels.items()]


def _label(cell: CellDescription) -> str:
    return cell.column.name if cell.column.method and not cell.row.method else cell.row.label


def _has_selector(project: BaseProject, results: list[Result]) -> bool:
    return any(project.job(result.folder).frozen["selector"] for result in results)
