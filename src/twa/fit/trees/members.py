"""Fitting every member of a committee on the rows up to one time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from twa.data.encoding import ColumnFacts, is_for_trees
from twa.fit.trees.chronicle import history_of
from twa.fit.trees.committee import CORRECTED, TREES, Committee
from twa.fit.trees.effects import Effect, Indices, terms_of
from twa.fit.trees.features import Rows, category_places, eras_of
from twa.fit.trees.growing import Lessons, grow
from twa.fit.trees.history import History, Recalled, series_keys
from twa.fit.trees.links import Floats, Link
from twa.fit.trees.ridge import learn_effect

MOST_LESSONS = 150_000
"""Rows that a forest learns from. Effects and histories use all rows."""
_FEWEST_SERIES_LESSONS, _MOST_REPEATS = 40_000, 3
"""A small table's rows are repeated, each time with another origin."""


@dataclass(frozen=True)
class Past:
    """Rows in order of time, with their targets and a network's expectations."""

    rows: Rows
    targets: Floats
    weights: Floats
    network: Floats
    is_held_out: NDArray[np.bool_]
    """From the network's training. They tell the trees when to stop."""


def fit_members(
    columns: Sequence[ColumnFacts],
    past: Past,
    link: Link,
    horizon: float,
    seed: int,
) -> Committee:
    """It has no shares yet. `horizon` is how far past its rows it will be used."""
    effects, unseen_effects = _learn_effects(columns, past, link)
    history = None
    if any(column.get("is_series") for column in columns):
        keys = series_keys(columns, past.rows.raw)
        are_dates = any(column["kind"] == "cycle" for column in columns)
        history = history_of(keys, past.rows.instants, past.targets, are_dates)
    constant = np.average(past.targets, axis=0, weights=past.weights)
    eras = eras_of(past.rows.instants)
    committee = Committee(columns, link, constant, eras, effects, history, {}, {})

    grown = {}
    for name in CORRECTED, TREES:
        generator = np.random.default_rng(seed)
        series = history if name == TREES else None
        chosen = _chosen_rows(past, generator, is_repeated=series is not None)
        rows = past.rows.only(chosen)
        recalled = None
        if series:
            keys = series_keys(columns, rows.raw)
            recalled = as_if_ahead(series, keys, rows.instants, horizon, generator)
        starts, inputs = committee.starts_and_inputs(
            name, past.network[chosen], rows, [each[chosen] for each in unseen_effects], recalled
        )
        lessons = Lessons(inputs, starts, past.targets[chosen], past.weights[chosen])
        is_check = past.is_held_out[chosen]
        categories = len(category_places(columns))
        grown[name] = grow(lessons.only(~is_check), lessons.only(is_check), categories, link, seed)
    return replace(committee, forests=grown)


def _learn_effects(
    columns: Sequence[ColumnFacts], past: Past, link: Link
) -> tuple[list[Effect], list[Floats]]:
    """One column after another, each from what is still missed. A series has its history."""
    effects, unseen_effects = [], []
    scores = link.scores(past.network)
    for place, column in enumerate(columns):
        if is_for_trees(column) and not column.get("is_series"):
            terms = terms_of(column, place, past.rows)
            effect, unseen = learn_effect(place, terms, scores, past.targets, past.weights, link)
            effects.append(effect)
            unseen_effects.append(unseen)
            scores = scores + unseen
    return effects, unseen_effects


def _chosen_rows(past: Past, generator: np.random.Generator, is_repeated: bool) -> Indices:
    count = len(past.targets)
    if count > MOST_LESSONS:
        return np.sort(generator.choice(count, MOST_LESSONS, replace=False))
    repeats = np.clip(_FEWEST_SERIES_LESSONS // count, 1, _MOST_REPEATS) if is_repeated else 1
    return np.tile(np.arange(count), repeats)


def as_if_ahead(
    history: History,
    keys: Indices,
    instants: Floats,
    horizon: float,
    generator: np.random.Generator,
) -> Recalled:
    """Each row's history up to a random earlier time, as far back as the model will look ahead."""
    most_steps = max(1, round(horizon / history.step))
    steps_back = generator.integers(1, most_steps, len(instants), endpoint=True)
    # Months are uneven, so it aims between two steps, and takes the last time before that.
    origins = instants - (steps_back - 0.5) * history.step
    return history.recalled(keys, instants, history.last_times(origins))
