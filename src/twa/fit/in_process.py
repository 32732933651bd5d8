"""The pipeline inside the caller's process, for the estimators.

None of the process's settings is changed, and no file is written but pretrained weights.
"""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from twa.data.store import Dataset, Store
from twa.errors import UserError
from twa.fit import pipeline
from twa.fit.cache import MemoryCache, NoCache
from twa.fit.columns.given_labels import Labels
from twa.fit.holdout import evaluate_on_holdout
from twa.fit.model import FittedModel
from twa.fit.plan import Choices, Study, study_table
from twa.fit.reading.description import Roles
from twa.fit.reading.frames import table_of
from twa.fit.reading.table import Table
from twa.fit.report.averaging import StrategyComparison
from twa.fit.trainer import LocalTrainer, runtime_for

if TYPE_CHECKING:
    from twa.fit.report.report import Report

_DOWNLOADS = "~/.cache/twa/downloads"


def fit_model(
    frame: Any,
    roles: Roles,
    choices: Choices,
    labels: Labels | None = None,
    jobs: int = 1,
    weights: NDArray[Any] | None = None,
) -> tuple[FittedModel, list[str]]:
    """The model of a pandas, polars or Arrow table, and notes on how its rows were read.

    `labels` are needed unless the table has them.
    """
    table = table_of(frame, roles.time, labels, weights)
    result = pipeline.fit(table, roles, choices, partial(_trainer, cache=NoCache(), jobs=jobs))
    return result.model, result.study.overview.notes


def report_on(
    model: FittedModel, table: Table, label: str, roles: Roles, choices: Choices, jobs: int
) -> tuple["Report", FittedModel]:
    """The report of a model that was fitted without a holdout, and the model with its record."""
    from twa.fit.report.fit_report import fit_report  # Drawing takes a second to import.

    study, dataset = study_table(table, roles, choices)
    trainer = _trainer(study, dataset, MemoryCache(), jobs)
    del dataset
    card, overview = model.card, study.overview
    columns = Store(trainer.data).shape.details.get("raw_columns", ())
    has_same_columns = [each["name"] for each in columns] == [each["name"] for each in card.columns]
    has_same_classes = tuple(overview.classes) == card.classes
    if overview.periods.each != card.periods.each or not (has_same_columns and has_same_classes):
        raise UserError("report needs the X and y that fit was given. For later rows, use check.")
    comparison = StrategyComparison.of(trainer.holdout_metrics(), study.plan.final.strategy)
    model, holdout = evaluate_on_holdout(model, study, trainer)
    return fit_report(holdout, comparison, card, label, files=()), model


def _trainer(study: Study, dataset: Dataset, cache: NoCache, jobs: int) -> LocalTrainer:
    runtime = replace(runtime_for(study.plan, cores=1, downloads=_DOWNLOADS), in_process=True)
    return LocalTrainer.of(study.plan, dataset, runtime, cache, jobs=jobs)
