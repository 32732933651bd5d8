"""Applying a recipe's augmentations, with a draw for each image."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch
from torch import Tensor

from twa.averaging.randomness import drawing_from
from twa.errors import UserError
from twa.settings.augmentations import Augmentations, transform
from twa.system.in_process import borrowed_gpu


class Augmenter:
    """Augments images of bytes, on their device. The result is yet to be cropped to `crop`."""

    def __init__(self, named: Augmentations, crop: int | None, in_process: bool = False) -> None:
        self._transforms = [
            (name, transform(name, arguments)) for each in named for name, arguments in each.items()
        ]
        self._crop, self._in_process = crop, in_process

    def __call__(self, images: Tensor, generator: np.random.Generator) -> Tensor:
        with self._seeded(int(generator.integers(2**63)), images.device):
            # Given the whole batch, torchvision would draw once for all of it.
            changed = [self._changed(image) for image in images]
        self._check_sizes({tuple(image.shape[1:]) for image in changed}, tuple(images.shape[2:]))
        return torch.stack(changed)

    def _changed(self, image: Tensor) -> Tensor:
        for name, change in self._transforms:
            try:
                image = change(image)
            except torch.OutOfMemoryError:
                raise
            except (TypeError, ValueError, RuntimeError, IndexError) as error:
                raise UserError(
                    f"{name}, in training.augment, fails on an image of shape "
                    f"{tuple(image.shape)}: {error}"
                ) from None
        return image

    def _check_sizes(self, sizes: set[tuple[int, ...]], stored: tuple[int, ...]) -> None:
        seen = (self._crop, self._crop) if self._crop else stored
        if sizes not in ({stored}, {seen}):
            given = " or ".join(f"{height} by {width}" for height, width in sorted(sizes))
            raise UserError(
                f"training.augment gives images of {given}, but the network is evaluated on "
                f"{seen[0]} by {seen[1]}. Give every image that size, or set training.crop."
            )

    @contextmanager
    def _seeded(self, seed: int, device: torch.device) -> Iterator[None]:
        """Seed the process's generators for torchvision, and then put the network's back."""
        with ExitStack() as stack:
            if device.type == "cuda":
                stack.enter_context(borrowed_gpu())
                torch.cuda.manual_seed(seed)
            if self._in_process:
                stack.enter_context(drawing_from(torch.Generator().manual_seed(seed)))
            else:
                stack.enter_context(torch.random.fork_rng(devices=[]))
                torch.default_generator.manual_seed(seed)
            yield
