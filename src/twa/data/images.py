"""Decoding and resizing photos, a few at a time on several threads."""

import io
import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from twa.data.downloads.archives import Members
from twa.data.pixels import Colours, Resize, as_stored, read_pixels
from twa.data.store import Chunk
from twa.errors import UserError
from twa.system.logs import Progress

log = logging.getLogger(__name__)

_AT_ONCE = 128


class Photo(NamedTuple):
    domain: str
    label: int
    files: Members
    name: str


def decoded(
    photos: Sequence[Photo],
    resize: Resize,
    threads: int,
    skip_corrupt: bool,
    colours: Colours = as_stored,
) -> Iterator[Chunk]:
    """The photos in their order, which must be that of the domains."""

    def pixels(photo: Photo) -> NDArray[np.uint8] | None:
        try:
            return _pixels(photo, resize, colours)
        except UserError as error:
            if not skip_corrupt:
                raise UserError(
                    f"{error} To leave out such images, set skip_corrupt: true in the dataset's "
                    "entry in the config."
                ) from None
            log.warning("%s Left out.", error)
            return None

    progress, done = Progress(len(photos), unit="image"), 0
    # Pillow decodes and resizes without holding the interpreter's lock.
    with ThreadPoolExecutor(threads) as pool:
        for domain, group in groupby(photos, lambda photo: photo.domain):
            while batch := list(islice(group, _AT_ONCE)):
                pairs = zip(pool.map(pixels, batch), batch, strict=True)
                if kept := [(image, photo.label) for image, photo in pairs if image is not None]:
                    images, labels = zip(*kept, strict=True)
                    yield Chunk(domain, np.stack(images), labels)
                done += len(batch)
                progress.show(done)


def _pixels(photo: Photo, resize: Resize, colours: Colours) -> NDArray[np.uint8]:
    if photo.name not in photo.files:
        raise UserError(f"The image {photo.name} is missing from {photo.files.source}.")
    content = photo.files[photo.name]
    try:
        return read_pixels(io.BytesIO(content), resize, colours)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        reason = "not a known format" if isinstance(error, UnidentifiedImageError) else error
        raise UserError(
            f"The image {photo.name} in {photo.files.source} is corrupt ({reason})."
        ) from None
