"""The plain mean of TWA's own snapshots: the control that shows what the selector adds."""

from twa.settings.base import Count, Needs, StrategySettings
from twa.strategies.base import Mixture, TrainedRun


class Settings(StrategySettings):
    needs_fitting = False
    snapshots: Count | None = None
    """How many of the recorded snapshots to use; all by default."""

    def needs(self, sources: int, targets: int) -> Needs:
        return Needs(recordings=("snapshots",), snapshots=self.snapshots or 0)


def fit(settings: Settings, trained: TrainedRun) -> Mixture:
    return Mixture.equal(trained.snapshots(settings.snapshots))
