"""A control: the mean of the snapshots' logits, where `uniform` takes that of their weights."""

from dataclasses import replace

from twa.settings.base import Needs, StrategySettings
from twa.strategies.base import Mixture, TrainedRun


class Settings(StrategySettings):
    needs_fitting = False

    def needs(self, sources: int, targets: int) -> Needs:
        return Needs(recordings=("snapshots",))


def fit(settings: Settings, trained: TrainedRun) -> Mixture:
    return replace(Mixture.equal(trained.snapshots()), mixes="outputs")
