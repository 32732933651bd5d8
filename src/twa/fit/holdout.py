"""Testing the kind of model that is saved on the latest periods, and what it then remembers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from twa.data.sources import Sources
from twa.evaluation.evaluate import interval_of
from twa.evaluation.scored import Scored
from twa.fit import defaults
from twa.fit.comparison import Outcomes
from twa.fit.fit import Study
from twa.fit.importance import importance
from twa.fit.joining import join_trees
from twa.fit.model import FittedModel
from twa.fit.predictor import Predictor
from twa.fit.reading.table import Indices
from twa.fit.report import columns, measures
from twa.fit.report.averaging import Averaging
from twa.fit.report.drift import Spread, ranked
from twa.fit.report.fit_report import fit_report
from twa.fit.report.holdout import MODEL, Holdout
from twa.fit.report.noise import Level
from twa.fit.report.record import Record
from twa.fit.report.report import Report
from twa.fit.rivals import rivals
from twa.scores.intervals import bounds
from twa.strategies.base import Mixture, TrainedRun

_ENOUGH_FRESH_ROWS, _MOST_FRESH_ROWS = 500, 20_000


def hold_out(trained: TrainedRun, mixture: Mixture, study: Study) -> tuple[Holdout, Predictor]:
    """`trained` is a training on the periods before the holdout."""
    overview, instants = study.overview, study.overview.unstored.instants
    joined = join_trees(trained, mixture, overview.unstored) if overview.has_trees else None
    committee = joined.committee if joined else None
    full = Predictor(trained, mixture, committee, Scored(trained).store, overview.unstored)
    predictor = replace(full, committee=committee and committee.without_idle_members())
    past = predictor.past
    rows = predictor.sample(np.arange(len(past), len(predictor.store.labels)))
    end = float(instants[past[-1]])

    outputs = predictor.outputs(rows)
    if interval := (joined and joined.interval) or interval_of(trained, mixture):
        ahead = (instants[rows] - end) / (end - overview.periods.each[0].start)
        outputs = bounds(outputs[:, 0], interval, ahead)
    fresh = predictor.sample(_latest(trained.setup.sources.validation), _MOST_FRESH_ROWS)
    known = predictor.labelled(rows)
    rises = importance(predictor, rows)
    before, after = (predictor.inputs(each, study.roles) for each in (past, rows))
    drifts = [Spread.of(before[name]).drift(name, after[name]) for name in before]
    labels = Spread.of(columns.of_labels(predictor.labelled(past)))
    holdout = Holdout(
        overview,
        known,
        {MODEL: outputs, **rivals(full, rows)},
        trained_until=end,
        fresh=Level.of(predictor.labelled(fresh), predictor.outputs(fresh)),
        importance=rises,
        drifts=ranked(drifts, rises),
        label_drift=columns.drift_of_labels(labels, known),
    )
    return holdout, predictor


def _latest(each: Sequence[Indices], periods: int = 1) -> Indices:
    """The rows of at least so many of the latest periods, and of more if they are too few."""
    while periods < len(each) and sum(map(len, each[-periods:])) < _ENOUGH_FRESH_ROWS:
        periods += 1
    return np.concatenate(each[-periods:])


def _latest_unseen_rows(tested: Predictor, study: Study) -> Indices:
    """Those of the held-out periods that the saved model's training keeps out."""
    spec, periods = study.plan.run_spec(study.plan.final.run), len(study.overview.labels)
    sources = Sources(tested.trained.setup.data, periods, spec.training.validation, spec.run.seed)
    rows = _latest(sources.validation, periods - study.overview.sources)
    return tested.sample(rows, _MOST_FRESH_ROWS)


def remembering(
    model: FittedModel, holdout: Holdout, tested: Predictor, study: Study
) -> FittedModel:
    """`model` was trained on all the rows, and `tested` is its kind on the holdout."""
    every_row = np.arange(len(tested.store.labels))
    known, inputs = tested.labelled(every_row), tested.inputs(every_row, study.roles)
    outputs = tested.outputs_of(model, _latest_unseen_rows(tested, study))
    young = holdout.rows.only(holdout.life), holdout.outputs[MODEL][holdout.life]
    record = Record(
        promise=Level.of(*young),
        scores=measures.scores(*young),
        importance=holdout.importance,
        constant=known.constant().tolist(),
        sought=known.sought,
        weight=study.roles.weight,
        columns={name: Spread.of(values) for name, values in inputs.items()},
        labels=Spread.of(columns.of_labels(known)),
        predictions=Spread.of(columns.of_outputs(outputs, known.classes, known.sought)),
    )
    return model.remembering(record.to_json())


def averaging_of(outcomes: Outcomes, study: Study) -> Averaging:
    chosen = study.plan.final.strategy
    judged = defaults.COMPARED[-1] if chosen == defaults.BASELINE else chosen
    return Averaging(outcomes, defaults.BASELINE, judged)


def report_of(
    holdout: Holdout, averaging: Averaging, model: FittedModel, label: str, files: Sequence[str]
) -> Report:
    card = model.card
    made = (
        f"The saved model was trained on all periods with the strategy {card.strategy}, which was "
        "chosen before the test."
    )
    return fit_report(holdout, averaging, label, files, [made, card.notes.get("reason", "")])
