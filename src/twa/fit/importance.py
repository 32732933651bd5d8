"""Which columns matter: by how much the error rises when each is shuffled."""

from dataclasses import replace

import numpy as np

from twa.fit.joining import columns_of
from twa.fit.predictor import Predictor
from twa.fit.reading.table import Indices

_PREDICTIONS, _FEWEST_ROWS, _MOST_ROWS = 60_000, 200, 5_000
"""The rows for each column are its share of so many predictions."""
_MOST_COLUMNS = 300
_CYCLES = {"day": "(time of day)", "week": "(time of week)", "year": "(time of year)"}


def importance(predictor: Predictor, rows: Indices) -> dict[str, float]:
    """As a share of the error, with the largest first. It is empty for text and photos."""
    if predictor.store.shape.kind != "features":
        return {}
    columns = {
        place: column
        for place, column in enumerate(columns_of(predictor.trained))
        if column["kind"] not in ("cycle", "clock") or column.get("harmonics")
    }
    if not 0 < len(columns) <= _MOST_COLUMNS:
        return {}
    count = int(np.clip(_PREDICTIONS // len(columns), _FEWEST_ROWS, _MOST_ROWS))
    rows = predictor.sample(rows, count)
    cells, known = predictor.cells(rows), predictor.labelled(rows)
    error = known.error(predictor.outputs(rows))
    order, rises = np.random.default_rng(0).permutation(len(rows)), {}
    for place, column in columns.items():
        name, raw = column["name"], cells.raw.copy()
        raw[:, place] = raw[order, place]
        shuffled = replace(cells, raw=raw)
        if column["kind"] == "words":
            shuffled = replace(cells, words={**cells.words, name: cells.words[name][order]})
        rise = known.error(predictor.outputs(rows, shuffled)) - error
        rises[_CYCLES[name] if column["kind"] == "cycle" else name] = rise / (error or 1.0)
    return dict(sorted(rises.items(), key=lambda pair: -pair[1]))
