"""The checkpoint with the best source validation accuracy: the paper's IID selection."""

from twa.settings.base import Needs, StrategySettings
from twa.strategies.base import Mixture, TrainedRun


class Settings(StrategySettings):
    needs_fitting = False

    def needs(self, sources: int, targets: int) -> Needs:
        return Needs(recordings=("best",))


def fit(settings: Settings, trained: TrainedRun) -> Mixture:
    return Mixture.equal(["best"], step=trained.facts["best_step"])
