"""The report of `twa score`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from twa.fit.columns.periods import Periods, calendar_names, calendar_starts
from twa.fit.columns.times import time_text
from twa.fit.reading.table import Floats, Mask
from twa.fit.report import charts, metrics
from twa.fit.report.refit_advice import ScoredModel, which_is_better
from twa.fit.report.report import Report, page

FIRST_COLUMNS = ["model", "period", "rows", "trained_on"]
DRIFT_COLUMNS = ["model", "column", "drift", "is_clear", "change"]
_ALL_NEW, _PROMISED = "all new rows", "promised"


def score_report(
    models: Sequence[ScoredModel],
    periods: Periods,
    label: str,
    files: Sequence[str],
    notes: list[str],
) -> Report:
    """The report on new rows. Its table has the scores or, with no labels, the drift."""
    rows = models[0].rows
    newest = max(models, key=lambda model: model.trained_until)
    found = [which_is_better(models), *(each for model in models for each in model.findings())]
    findings = [*filter(None, found), newest.on_drift()]
    by_period = _by_period(rows.instants, periods)
    lines = [_lines(model, by_period) if len(rows) else [] for model in models]
    text = page(
        "score.html",
        f"Predicting {label} on new rows",
        files=files,
        findings=findings,
        models=list(zip(models, lines, strict=True)),
        rows=rows,
        keys=[key for key in metrics.TITLES if lines[0] and key in lines[0][0]],
        chart=_chart(models, by_period) if len(rows) else None,
        notes=notes,
    )
    table = pd.DataFrame([line for each in lines for line in each]) if len(rows) else _drift(models)
    if len(rows):
        table = table.astype({"rows": "Int64", "trained_on": "Int64"})
    return Report(findings, text, table, is_refit_due=_is_refit_due(models), notes=notes)


def _is_refit_due(models: Sequence[ScoredModel]) -> bool | None:
    """Whether every model is due for a refit. None if none is to be kept, but some are in doubt."""
    answers = [model.advice[0] for model in models]
    if False in answers:
        return False
    return True if all(answers) else None


def _by_period(instants: Floats, periods: Periods) -> dict[str, Mask]:
    """A mask of the rows in each period, by title. The periods continue the model's own."""
    if periods.unit == "value" or periods.unit == "share":
        times = periods.time_of(instants)
        masks = [times == time for time in np.unique(times)]
        return {time_text(instants[mask][0], periods.time_format): mask for mask in masks}
    starts = calendar_starts(instants, periods.unit)
    return {calendar_names(start, periods.unit)[1]: starts == start for start in np.unique(starts)}


def _lines(model: ScoredModel, by_period: dict[str, Mask]) -> list[dict[str, Any]]:
    lines = []
    for title, inside in (by_period | {_ALL_NEW: model.is_new}).items():
        if inside.any():
            rows = model.rows.only(inside)
            first = [model.name, title, len(rows), int((inside & ~model.is_new).sum())]
            lines.append(
                dict(zip(FIRST_COLUMNS, first, strict=True))
                | metrics.scores(rows, model.outputs[inside])
                | {"constant": rows.error(model.constant_outputs(rows))}
            )
    if model.record:
        lines.append({"model": model.name, "period": _PROMISED, **model.record.scores})
    return lines


def _drift(models: Sequence[ScoredModel]) -> pd.DataFrame:
    lines = [
        (model.name, drift.name, drift.size, drift.is_clear, drift.change)
        for model in models
        for drift in (*model.drifts, *model.other_drifts)
    ]
    return pd.DataFrame(lines, columns=DRIFT_COLUMNS)


def _chart(models: Sequence[ScoredModel], by_period: dict[str, Mask]) -> bytes:
    errors, promises = {}, {}
    for number, model in enumerate(models, 1):
        name = f"model {number}" if models[1:] else "model"
        errors[name] = [model.rows.only(m).error(model.outputs[m]) for m in by_period.values()]
        if model.record:
            promises[name] = model.record.promise.error.value
    return charts.error_by_period(list(by_period), errors, promises, bool(models[0].rows.classes))
