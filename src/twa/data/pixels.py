"""From a photo's file to its pixels, in fitting, in predicting and in an export.

Exported models carry a copy of this module, so it imports nothing from the package.
"""

import io
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms, ImageOps

Resize = Callable[[Image.Image], Image.Image]
Colours = Callable[[Image.Image], Image.Image]
"""From an opened file, in any mode, to RGB."""
Span = Sequence[float]
FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP")
_NEARLY_WHITE = 250


def square(size: int) -> Resize:
    """Scales the shorter side to `size`, and keeps the centre."""
    return lambda image: ImageOps.fit(image, (size, size), Image.Resampling.BICUBIC)


def upright_square(size: int) -> Resize:
    """As `square`, for a user's photo, which is first turned as its camera was held."""
    return lambda image: square(size)(ImageOps.exif_transpose(image))


def as_stored(image: Image.Image) -> Image.Image:
    """A photo's colours without its transparency, as the published benchmarks take them."""
    # Pillow would clip 16 bits of grey, and not scale them.
    plain = image.point(lambda v: v / 256) if image.mode.startswith("I;16") else image
    return plain.convert("RGB")


def as_shown(image: Image.Image, span: Span | None = None) -> Image.Image:
    """A photo as a viewer shows it. `span` is black and white, if it has 32 bits."""
    if image.mode.startswith(("I", "F")):
        shown = _in_eight_bits(image, span)
    elif image.mode == "CMYK":
        shown = _as_printed(image)
    else:
        shown = image
    shown = _on_a_ground(shown) if shown.has_transparency_data else shown.convert("RGB")
    # It says which way is up, in one of several places.
    shown.info = {key: value for key, value in image.info.items() if key != "transparency"}
    return shown


def read_pixels(
    file: str | Path | IO[bytes], resize: Resize, colours: Colours = as_shown
) -> NDArray[np.uint8]:
    """A photo's pixels, of shape (channels, height, width)."""
    with Image.open(file, formats=FORMATS) as image:
        return np.atleast_3d(np.asarray(resize(colours(image)))).transpose(2, 0, 1)


def _on_a_ground(image: Image.Image) -> Image.Image:
    """A transparent photo on white, or on black if it would vanish on white."""
    drawing = image.convert("RGBA")

    def on(ground: str) -> Image.Image:
        return Image.alpha_composite(Image.new("RGBA", image.size, ground), drawing).convert("RGB")

    shown = on("white")
    has_vanished = np.asarray(shown).min() >= _NEARLY_WHITE and drawing.getchannel("A").getbbox()
    return on("black") if has_vanished else shown


def _as_printed(image: Image.Image) -> Image.Image:
    """A CMYK photo in its profile's colours. A damaged profile is ignored, as in viewers."""
    if profile := image.info.get("icc_profile"):
        with suppress(ImageCms.PyCMSError):
            screen = ImageCms.createProfile("sRGB")
            shown = ImageCms.profileToProfile(image, io.BytesIO(profile), screen, outputMode="RGB")
            return shown or image
    return image


def _in_eight_bits(image: Image.Image, span: Span | None) -> Image.Image:
    """Grey of 12, 16 or 32 bits in 8 bits. Pillow would clip it."""
    tiff = getattr(image, "tag_v2", {})
    values = np.asarray(image)
    if image.mode.startswith("I;16"):
        bits = tiff.get(ExifTags.Base.BitsPerSample, [16])[0]
        levels = (values >> (bits - 8)).astype(np.uint8)
    else:
        levels = _scaled(deep_values(image), span)
    is_negative = tiff.get(ExifTags.Base.PhotometricInterpretation) == 0
    grey = Image.fromarray(255 - levels if is_negative else levels)
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(values != image.info["transparency"]))
    return grey


def deep_values(image: Image.Image) -> NDArray[Any]:
    """The numbers of a photo of 32 bits. Pillow takes all whole ones to have a sign."""
    is_unsigned = getattr(image, "tag_v2", {}).get(ExifTags.Base.SampleFormat, [1])[0] == 1
    values = np.asarray(image)
    return values.view(np.uint32) if image.mode == "I" and is_unsigned else values


def _scaled(values: NDArray[Any], span: Span | None) -> NDArray[np.uint8]:
    black, white = span or _own_span(values)
    shares = (values.astype(np.float64) - black) / (white - black or 1)
    return (255 * np.nan_to_num(shares).clip(0, 1)).round().astype(np.uint8)


def _own_span(values: NDArray[Any]) -> Span:
    """Black and white for a model that has no range: a usual pair, or else the photo's extremes."""
    known = values[np.isfinite(values)]
    black, white = (float(known.min()), float(known.max())) if known.size else (0, 1)
    is_float = values.dtype.kind == "f"
    for usual in (1, 255, 65_535) if is_float else (255, 65_535, np.iinfo(values.dtype).max):
        # Filters overshoot a little at both ends.
        if usual / 64 < white <= 1.25 * usual and black >= -0.25 * white:
            return 0, usual
    return black, white
