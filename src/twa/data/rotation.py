"""Rotating digits, for the datasets that drift that way."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

DIGITS = [str(digit) for digit in range(10)]


def rotated(
    images: NDArray[np.uint8], degrees: float, resample: Image.Resampling = Image.Resampling.BICUBIC
) -> NDArray[np.uint8]:
    """Grey images turned counter-clockwise with zero fill, and given a channel axis."""
    turned = [np.asarray(Image.fromarray(image).rotate(degrees, resample)) for image in images]
    return np.stack(turned)[:, None]
