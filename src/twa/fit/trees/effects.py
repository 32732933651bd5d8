"""Linear effects: what each value of a large category, or each word, adds to the scores."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from twa.data.encoding import ColumnFacts
from twa.fit.trees.features import Rows
from twa.fit.trees.links import Floats
from twa.models.terms import COUNTS, token_numbers

Indices = NDArray[np.int64]
_STEM, _MAX_TERMS = 5, 300


@dataclass(frozen=True)
class Terms:
    """A column as a sparse matrix: each row's one code, or the hashes of its text's words."""

    rows: Indices
    keys: Indices
    amounts: Floats
    """The matrix's entries. Each row has a norm of 1."""


def terms_of(column: ColumnFacts, place: int, rows: Rows) -> Terms:
    count = len(rows.raw)
    if column["kind"] == "category":
        return Terms(np.arange(count), rows.raw[:, place].astype(np.int64), np.ones(count))
    tokens = [token_numbers(text, _STEM, _MAX_TERMS) for text in rows.words[column["name"]]]
    lengths = np.array([len(each) for each in tokens], np.int64)
    keys = np.array([token // COUNTS for each in tokens for token in each], np.int64)
    owners = np.repeat(np.arange(count), lengths)
    return Terms(owners, keys, 1 / np.sqrt(lengths[owners], dtype=np.float64))


def lookup(known: Indices, keys: Indices) -> Indices:
    """Each key's position in the sorted `known`, counted from 1, or 0 if it is not there."""
    numbers = np.searchsorted(known, keys, side="right")
    return np.where(numbers > np.searchsorted(known, keys), numbers, 0)


@dataclass(frozen=True)
class Effect:
    """One column's coefficients."""

    place: int
    """The column's position in a raw row."""
    keys: Indices
    scores: Floats
    """A row of zeros for unknown keys, and then a row for each key."""

    def __call__(self, terms: Terms, count: int) -> Floats:
        added = self.scores[lookup(self.keys, terms.keys)] * terms.amounts[:, None]
        return np.column_stack([np.bincount(terms.rows, each, count) for each in added.T])
