"""SWAD with late sampling: the dense mean over the end of the validation loss's valley."""

from twa.settings.base import Count, Needs, StrategySettings
from twa.strategies.base import Mixture, TrainedRun


class Settings(StrategySettings):
    needs_fitting = False
    zone: Count | None = None
    """Average this many last steps of training instead, whatever the valley (Figure 3a)."""

    def needs(self, sources: int, targets: int) -> Needs:
        return Needs(recordings=("tails" if self.zone else "valley",), tail=self.zone)


def fit(settings: Settings, trained: TrainedRun) -> Mixture:
    if settings.zone:
        return Mixture.equal([f"tails/{settings.zone}"])
    return Mixture.equal(["valley"], **trained.facts["valley"])
