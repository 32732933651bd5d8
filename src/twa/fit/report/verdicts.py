"""What a holdout tells the user to do."""

from collections.abc import Sequence

from twa.fit.reading.table import counted
from twa.fit.report.ageing import bands_of, level_in, onset
from twa.fit.report.drift import Drift
from twa.fit.report.holdout import CONSTANT, MODEL, Holdout
from twa.fit.report.labelled import Labelled
from twa.fit.report.noise import Level
from twa.fit.report.wording import Conclusion, compared, duration, figure, quoted
from twa.scores.intervals import COVERAGE

_SLIGHT = 0.02
"""A smaller share of the error is not worth a model."""
_MOST_NAMED = 3


def verdicts(holdout: Holdout) -> list[Conclusion]:
    found = [
        _usefulness(holdout),
        _simpler_rivals(holdout),
        _lifetime(holdout),
        on_intervals(holdout.scores[MODEL]),
        on_drift(holdout.drifts, [holdout.label_drift]),
    ]
    return [finding for finding in found if finding]


def error_name(rows: Labelled) -> str:
    return "error (log loss)" if rows.classes else "error (RMSE)"


def _usefulness(holdout: Holdout) -> Conclusion:
    contest, rows = holdout.against(CONSTANT), holdout.rows
    guess = "how common each label was" if rows.classes else "the past's mean"
    evidence = (
        f"It was tested on {counted(len(rows), 'row')} of {holdout.span}, which it had not seen. "
        f"Compared with a constant guess, which always gives {guess}, its {error_name(rows)} is "
        f"{compared(contest.ours, contest.theirs)}. {_other_scores(holdout)}"
    )
    if contest.is_lost:
        return Conclusion(
            "Do not use this model: it is worse than a constant guess.", evidence, "bad"
        )
    if not contest.is_won:
        cause = "That difference could be chance."
        if not rows.are_enough:
            cause = f"There are too few rows{' of a second label' if rows.classes else ''} to tell."
        headline = "The holdout cannot tell whether this model beats a constant guess."
        return Conclusion(headline, f"{evidence} {cause} Do not rely on it yet.", "warn")
    if contest.ours > (1 - _SLIGHT) * contest.theirs:
        return Conclusion(
            "The model is only slightly better than a constant guess.", evidence, "warn"
        )
    return Conclusion("The model is useful.", evidence, "good")


def _other_scores(holdout: Holdout) -> str:
    ours, theirs = holdout.scores[MODEL], holdout.scores[CONSTANT]
    if not holdout.rows.classes:
        return f"On average it is off by {figure(ours['mae'])}."
    accuracy = f"the model scores {ours['accuracy']:.1%}, and the guess {theirs['accuracy']:.1%}."
    if not figure(ours["auc"]):
        return f"In accuracy {accuracy}"
    auc = f"Its AUC is {ours['auc']:.2f}, where 0.5 is chance and 1 is perfect."
    return f"{auc} In accuracy {accuracy}"


def _simpler_rivals(holdout: Holdout) -> Conclusion | None:
    rivals = [name for name in holdout.outputs if name not in (MODEL, CONSTANT)]
    if not rivals:
        return None
    best = min(rivals, key=lambda name: holdout.rows.error(holdout.outputs[name]))
    contest, title = holdout.against(best), holdout.title_of(best)
    evidence = (
        f"Compared with {title}, the model's error is {compared(contest.ours, contest.theirs)}."
    )
    if contest.is_lost:
        return Conclusion("A simpler rival did better.", evidence, "warn")
    if not contest.is_won:
        return Conclusion("A simpler rival may be as good.", f"{evidence} That could be chance.")
    subject = "every simpler rival" if rivals[1:] else title
    is_useful = holdout.against(CONSTANT).is_won
    return Conclusion(f"It beats {subject}.", evidence, "good") if is_useful else None


def _lifetime(holdout: Holdout) -> Conclusion | None:
    rows, outputs, fresh = holdout.rows, holdout.outputs[MODEL], holdout.fresh
    bands, whole = bands_of(rows), Level.of(rows, outputs)
    first = level_in(rows, outputs, bands[0])

    def age(row: int) -> str:
        return duration(rows.instants[row] - holdout.trained_until, holdout.time_format)

    def error(level: Level) -> str:
        return figure(level.error.value)

    start = f"Its error was {error(fresh)} on unseen rows from its own time"
    if (end := holdout.life.stop) < len(rows):
        lasts = age(end - 1)
        young, old = (level_in(rows, outputs, part) for part in (slice(end), slice(end, None)))
        evidence = f"{start}, {error(young)} up to an age of {lasts}, and {error(old)} after."
        sooner = ", or sooner" if young.seems_worse_than(fresh) else ""
        return Conclusion(f"It decays: refit it after about {lasts}{sooner}.", evidence, "warn")
    if onset(fresh, rows, outputs, bands):
        return Conclusion(
            "It decays at once, so the holdout cannot tell how long a refit would last.",
            f"{start}, and {error(first)} within {age(bands[0].stop - 1)} after"
            f"{', with no clear rise later' if bands[1:] else ''}. Either the data changed just "
            "then, or rows close in time are alike, which flatters the first figure. "
            "Check each new period with twa score.",
            "warn",
        )

    evidence = f"{start}, and {error(whole)} in the {age(-1).removeprefix('1 ')} after."
    if not holdout.against(CONSTANT).is_won:  # Then there is nothing that could last.
        if fresh.relative.value >= 1 or not whole.relative.is_clearly_above(fresh.relative):
            return None
        return Conclusion(
            "It decays: it has lost its lead over a constant.",
            f"Its error was {fresh.relative.value:.2f} times the best constant's on unseen rows "
            f"from its own time, and {whole.relative.value:.2f} times on the holdout.",
            "warn",
        )
    if whole.may_be_much_worse_than(fresh):
        cause = "Noise, or labels that vary more than they did, could hide a decay."
        advice = "Check each new period with twa score."
        return Conclusion(
            "The holdout cannot tell how long it will last.", f"{evidence} {cause} {advice}"
        )
    return Conclusion(
        f"It should last at least {age(-1)}, which is as far as was tested.",
        f"{evidence} No decay shows beyond noise.",
        "good",
    )


def on_intervals(scores: dict[str, float]) -> Conclusion | None:
    if "coverage" not in scores:
        return None
    evidence = (
        f"They are meant to hold {COVERAGE:.0%} of the labels, and held {scores['coverage']:.0%}."
    )
    if scores["coverage"] < COVERAGE - 0.05:
        return Conclusion("Its intervals were too narrow.", evidence, "warn")
    if scores["coverage"] > COVERAGE + 0.07:
        return Conclusion("Its intervals were wider than needed.", evidence)
    return Conclusion("Its intervals held.", evidence, "good")


def on_drift(columns: Sequence[Drift], others: Sequence[Drift]) -> Conclusion | None:
    """`others` are the labels and the predictions."""
    moved, also = ([each for each in drifts if each.is_clear] for drifts in (columns, others))
    sentences = [f"In {quoted(each.name)}, {each.change}." for each in moved[:_MOST_NAMED]]
    if more := moved[_MOST_NAMED:]:
        sentences.append(f"{counted(len(more), 'other column')} drifted too.")
    sentences += [f"In {each.name}, {each.change}." for each in also]
    if moved:
        sentences[0] = f"There, {moved[0].change}."
        lead = "The drift that matters most is in" if moved[1:] else "One column has drifted:"
        return Conclusion(f"{lead} {quoted(moved[0].name)}.", " ".join(sentences))
    if also:
        names = " and ".join(each.name for each in also)
        return Conclusion(f"{names.capitalize()} have drifted.", " ".join(sentences))
    inputs = ["the columns"] if columns[1:] else [quoted(each.name) for each in columns]
    watched = [*inputs, *(each.name for each in others)]
    listed = " or ".join(filter(None, [", ".join(watched[:-1]), *watched[-1:]]))
    return Conclusion(f"No drift shows in {listed}.") if watched else None
