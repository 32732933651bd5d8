"""Opening the training behind a strategy's folder."""

from twa.paper.staleness.frozen import read_frozen
from twa.settings.specs import ResultSpec
from twa.strategies.base import TrainedRun
from twa.system.runtime import Runtime


def trained_for(folder):
    settings, _ = read_frozen(folder / "settings.json")
    results = folder.parents[settings.pop("folder").count("/")]
    return TrainedRun(ResultSpec(**settings), Runtime(results))
