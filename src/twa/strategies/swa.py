"""A control: the mean of every step in TWA's zone, where TWA draws a few snapshots."""

from twa.settings.base import Needs, StrategySettings
from twa.strategies.base import Mixture, TrainedRun


class Settings(StrategySettings):
    needs_fitting = False

    def needs(self, sources: int, targets: int) -> Needs:
        return Needs(recordings=("tails",))


def fit(settings: Settings, trained: TrainedRun) -> Mixture:
    return Mixture.equal([f"tails/{trained.spec.recording.zone}"])
