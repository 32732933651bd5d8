"""The weights at the end of training."""

from twa.settings.base import Needs, StrategySettings
from twa.strategies.base import Mixture, TrainedRun


class Settings(StrategySettings):
    needs_fitting = False

    def needs(self, sources: int, targets: int) -> Needs:
        return Needs(recordings=("last",))


def fit(settings: Settings, trained: TrainedRun) -> Mixture:
    return Mixture.equal(["last"])
