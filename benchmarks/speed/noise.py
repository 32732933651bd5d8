"""A dataset of random images. Speed does not depend on what they show."""

import numpy as np

from twa.data.store import Chunk, Dataset
from twa.settings.base import DatasetSettings


class Settings(DatasetSettings):
    kind = "images"
    count: int
    size: int
    sample: tuple[int, int, int] = (1, 32, 32)

    def domains(self):
        return {str(number): number for number in range(1, self.count + 1)}


def read(settings, runtime):
    random = np.random.default_rng(0)
    chunks = (
        Chunk(
            name,
            random.integers(0, 256, (settings.size, *settings.sample), np.uint8),
            random.integers(0, 2, settings.size),
        )
        for name in settings.domains()
    )
    return Dataset(["a", "b"], chunks)
