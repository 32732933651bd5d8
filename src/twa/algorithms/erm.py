"""Empirical risk minimisation: cross-entropy on all sources, blind to time."""

from twa.algorithms.base import Algorithm, Task
from twa.settings.base import AlgorithmSettings


class Settings(AlgorithmSettings):
    pass


class Trainer(Algorithm):
    allows_mixed_precision = True

    def __init__(self, settings: Settings, task: Task) -> None:
        super().__init__(settings, task)
        self.model = task.new_network(task.shape)
