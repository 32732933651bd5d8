"""A control: the expert of the newest source."""

from twa.settings.base import Needs, StrategySettings
from twa.strategies.base import Mixture, TrainedRun


class Settings(StrategySettings):
    needs_fitting = False
    experts: str = "recent"

    def needs(self, sources: int, targets: int) -> Needs:
        return Needs(experts=self.experts)


def fit(settings: Settings, trained: TrainedRun) -> Mixture:
    return Mixture.equal(trained.experts()[-1:])
