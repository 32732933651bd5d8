"""MNIST's IDX files, and domains of its digits that rotate."""

import gzip
import math
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from twa.data.downloads import locate
from twa.data.downloads.archives import is_gzip
from twa.data.store import Chunk
from twa.errors import UserError
from twa.settings.base import Download
from twa.system.runtime import Runtime

Bytes = NDArray[np.uint8]
DIGITS = [str(digit) for digit in range(10)]


def rotated(
    images: NDArray[np.uint8], degrees: float, resample: Image.Resampling = Image.Resampling.BICUBIC
) -> NDArray[np.uint8]:
    """Grey images turned counter-clockwise with zero fill, and given a channel axis."""
    turned = [np.asarray(Image.fromarray(image).rotate(degrees, resample)) for image in images]
    return np.stack(turned)[:, None]


def read_digits(files: Sequence[Download], runtime: Runtime) -> tuple[Bytes, Bytes]:
    """Images and labels, from files that alternate between the two."""
    images = np.concatenate([_idx(locate(file, runtime), axes=3) for file in files[::2]])
    labels = np.concatenate([_idx(locate(file, runtime), axes=1) for file in files[1::2]])
    if len(images) != len(labels):
        raise UserError(f"The MNIST files hold {len(images)} images, but {len(labels)} labels.")
    return images, labels


def rotating_domains(
    digits: tuple[Bytes, Bytes],
    angles: dict[str, float],
    size: int,
    seed: int,
    resample: Image.Resampling,
) -> Iterator[Chunk]:
    """Each domain takes the next `size` digits of one shuffle, so none is used twice."""
    images, labels = digits
    if len(angles) * size > len(labels):
        raise UserError(
            f"{len(angles)} domains of {size:,} digits exceed the {len(labels):,} there are."
        )
    # The legacy generator's stream never changes.
    order = np.random.RandomState(seed).permutation(len(labels))
    for position, (name, angle) in enumerate(angles.items()):
        rows = order[position * size : (position + 1) * size]
        yield Chunk(name, rotated(images[rows], angle, resample), labels[rows])


def _idx(file: Path, axes: int) -> Bytes:
    try:
        content = gzip.decompress(file.read_bytes()) if is_gzip(file) else file.read_bytes()
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise UserError(f"{file} is damaged ({error}).") from None
    start = 4 + 4 * axes
    shape = [int.from_bytes(content[at : at + 4], "big") for at in range(4, start, 4)]
    if content[:4] != bytes([0, 0, 8, axes]) or len(content) != start + math.prod(shape):
        raise UserError(f"{file} is not a whole IDX file of {'images' if axes > 1 else 'labels'}.")
    return np.frombuffer(content, np.uint8, offset=start).reshape(shape)
