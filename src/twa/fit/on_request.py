"""The report of an estimator, whose fit tested nothing."""

from twa.data.store import Store
from twa.errors import UserError
from twa.fit.cache import MemoryCache
from twa.fit.comparison import compare
from twa.fit.fit import as_guest
from twa.fit.holdout import averaging_of, hold_out, remembering, report_of
from twa.fit.model import FittedModel
from twa.fit.plan import Choices
from twa.fit.reading.description import Roles
from twa.fit.reading.table import Table
from twa.fit.report.report import Report


def report_on(
    model: FittedModel, table: Table, label: str, roles: Roles, choices: Choices, jobs: int
) -> tuple[Report, FittedModel]:
    """And the same model, which now remembers its holdout."""
    study, stages = as_guest(table, roles, choices, jobs, MemoryCache())
    card, overview = model.card, study.overview
    columns = Store(stages.data).shape.details.get("raw_columns", ())
    has_same_columns = [each["name"] for each in columns] == [each["name"] for each in card.columns]
    has_same_classes = tuple(overview.classes) == card.classes
    if overview.periods.each != card.periods.each or not (has_same_columns and has_same_classes):
        raise UserError("report needs the X and y that fit was given. For later rows, use check.")
    outcomes = compare(stages)
    trained, mixture = stages.tested(study.plan.tested)
    with stages.computing():
        holdout, tested = hold_out(trained, mixture, study)
        model = remembering(model, holdout, tested, study)
    return report_of(holdout, averaging_of(outcomes, study), model, label, ()), model
