"""Opening the training behind a strategy's folder."""

from twa.planning.frozen import read_frozen
from twa.settings.specs import ResultSpec, Runtime
from twa.strategies.base import TrainedRun


def trained_for(folder):
    settings, _ = read_frozen(folder / "settings.json")
    results = folder.parents[settings.pop("folder").count("/")]
    return TrainedRun(ResultSpec(**settings), Runtime(results))
