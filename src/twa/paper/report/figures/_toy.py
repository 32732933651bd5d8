"""Reading the toy's results, for its three figures."""

from typing import Any

import pandas as pd

from twa.paper.report.measurements import Measurements
from twa.system.files import read_json


def toy_runs(measurements: Measurements) -> list[dict[str, Any]]:
    return [read_json(file) for file in measurements.files]


def notes(points: pd.DataFrame, measurements: Measurements) -> list[str]:
    return list(dict.fromkeys(note for run in toy_runs(measurements) for note in run["notes"]))
