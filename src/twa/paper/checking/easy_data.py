"""An easy, slightly drifting dataset of three classes, as images, features or text."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twa.data.store import Chunk, Dataset
from twa.settings.base import Count, DatasetSettings, Kind
from twa.system.runtime import Runtime

_DOMAINS, _SAMPLES = 5, 60
_WORDS = {
    "food": ["soup", "rice", "bread"],
    "sport": ["tennis", "golf", "rugby"],
    "weather": ["rain", "snow", "wind"],
}


class Settings(DatasetSettings):
    inputs: Kind
    side: Count = 12
    channels: Count = 1
    ends_in_noise: bool = False
    """Whether the last domain's labels and inputs are replaced by others that do not match."""

    def input_kind(self) -> Kind:
        return self.inputs

    def domains(self) -> dict[str, float]:
        return {str(number): number for number in range(1, _DOMAINS + 1)}


def read(settings: Settings, runtime: Runtime) -> Dataset:
    makers: dict[str, Callable[..., Any]] = {
        "images": _images,
        "features": _features,
        "text": _texts,
    }
    chunks = []
    for number in range(1, _DOMAINS + 1):
        is_noise = settings.ends_in_noise and number == _DOMAINS
        generator = np.random.default_rng(0 if is_noise else number)
        labels = generator.integers(0, 3, _SAMPLES + 7 * is_noise)
        inputs = makers[settings.inputs](settings, labels, number, generator)
        chunks.append(
            Chunk(str(number), inputs, generator.permutation(labels) if is_noise else labels)
        )
    return Dataset(list(_WORDS), chunks)


def _images(
    settings: Settings, labels: NDArray[Any], domain: int, generator: np.random.Generator
) -> NDArray[Any]:
    """Noisy images with a bright band, whose position and colour give the class."""
    shape = len(labels), settings.channels, settings.side, settings.side
    images = generator.integers(0, 60 + 5 * domain, shape, dtype=np.uint8)
    height = settings.side // 3
    for image, label in zip(images, labels, strict=True):
        image[label % settings.channels, height * label : height * (label + 1)] += 150
    return images


def _features(
    settings: Settings, labels: NDArray[Any], domain: int, generator: np.random.Generator
) -> NDArray[Any]:
    return np.tile(np.eye(3)[labels], 2) + generator.normal(0.02 * domain, 0.2, (len(labels), 6))


def _texts(
    settings: Settings, labels: NDArray[Any], domain: int, generator: np.random.Generator
) -> Sequence[str]:
    topics = list(_WORDS.values())
    return [
        f"{' and '.join(generator.choice(topics[label], 2))} in week {domain}" for label in labels
    ]
