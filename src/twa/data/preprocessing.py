"""From stored samples to a network's input, in training, in predicting and in an export.

Exported models carry a copy of this module, and of `encoding`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from twa.data.encoding import ColumnFacts, Encoding

Encoder = Callable[[list[str]], Tensor]
"""Turns texts into a padded matrix of token numbers."""


@dataclass(frozen=True)
class Preprocessing:
    columns: Sequence[ColumnFacts] = ()
    """Of a table, with the scaling and vocabularies that the training rows gave."""
    encoder: Encoder | None = None
    crop: int | None = None
    flip: bool = False

    def __call__(self, samples: Any) -> Tensor:
        return self.finished(self.encoded(samples))

    def encoded(self, samples: Any) -> Tensor:
        """Inputs after the steps with no randomness, which can be kept. Images stay bytes."""
        if self.encoder:
            return self.encoder(list(samples))
        return torch.from_numpy(self._encoding(samples) if self.columns else samples)

    @cached_property
    def _encoding(self) -> Encoding:
        return Encoding(self.columns)

    def finished(self, x: Tensor, augment: np.random.Generator | None = None) -> Tensor:
        """The network's inputs. Images are cropped and scaled to [0, 1], on their device."""
        if x.ndim != 4:
            return x
        if self.crop or (self.flip and augment):
            height, width = (self.crop, self.crop) if self.crop else x.shape[2:]
            views = []
            for image, (top, left, flips) in zip(x, self.drawn(x.shape, augment), strict=True):
                view = image[:, top : top + height, left : left + width]
                views.append(view.flip(2) if flips else view)
            x = torch.stack(views)
        return scaled(x)

    def drawn(self, shape: Sequence[int], augment: np.random.Generator | None) -> list[list[int]]:
        """For each image of a batch: the top and left of its crop, and 1 if it is mirrored."""
        count, plans = shape[0], np.zeros((shape[0], 3), int)
        if self.crop:
            slack = np.array(shape[2:]) - self.crop
            plans[:, :2] = augment.integers(0, slack + 1, (count, 2)) if augment else slack // 2
        if self.flip and augment:
            plans[:, 2] = augment.random(count) < 0.5
        return list(plans.tolist())


def scaled(images: Tensor) -> Tensor:
    # Reordering is cheapest while a value is one byte.
    images = images.contiguous(memory_format=torch.channels_last)
    return images.to(torch.float32, memory_format=torch.channels_last).div_(255)
