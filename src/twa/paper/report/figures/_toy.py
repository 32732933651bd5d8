"""Reading the toy's results, for its three figures."""

from typing import Any

import pandas as pd

from twa.paper.report.measured import Measured
from twa.system.files import read_json


def toy_runs(measured: Measured) -> list[dict[str, Any]]:
    return [read_json(file) for file in measured.files]


def notes(points: pd.DataFrame, measured: Measured) -> list[str]:
    return list(dict.fromkeys(note for run in toy_runs(measured) for note in run["notes"]))
