"""Photos: a column of paths relative to the table's file, and their pixels."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

from twa.data.downloads.archives import Members
from twa.data.images import Photo, decoded
from twa.data.pixels import FORMATS, Colours, as_shown, upright_square
from twa.data.store import Chunk
from twa.errors import UserError
from twa.fit.reading.table import Mask, Table, as_text, counted


def damaged(paths: Sequence[Path]) -> Mask:
    def is_damaged(path: Path) -> bool:
        try:
            with Image.open(path, formats=FORMATS) as image:
                image.draft(None, (8, 8))  # A JPEG is read to its end, and hardly decoded.
                image.load()
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
            return True
        return False

    with ThreadPoolExecutor(4) as pool:
        return np.array(list(pool.map(is_damaged, paths)), bool)


def photo_paths(table: Table, name: str) -> list[Path]:
    paths = [
        _located(sheet.photo_folder or sheet.path.parent, cell)
        for sheet, cells in table.parts(name)
        for cell in as_text(cells).to_pylist()
    ]
    if missing := [row for row, path in enumerate(paths) if not _is_file(path)]:
        cell = table.text_at(name, missing[0])[:200]
        is_frame = table.sheets[0].photo_folder == Path()
        start = "the working folder" if is_frame else "the folder of the table"
        raise UserError(
            f"{table.place(missing[0])}: there is no image '{cell}', and in all there is none for "
            f"{counted(len(missing), 'row')}. Paths count from {start}."
        )
    return paths


def _located(folder: Path, cell: str) -> Path:
    is_from_windows = "\\" in cell and not _is_file(folder / cell)
    return folder / (cell.replace("\\", "/") if is_from_windows else cell)


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # Such as a text too long to be a name.
        return False


def photo_chunks(
    rows: Sequence[tuple[str, int, Path]], size: int, threads: int, colours: Colours = as_shown
) -> Iterator[Chunk]:
    """Each row is a domain, a label and a path. Photos are turned upright and cut square."""
    photos = [
        Photo(domain, label, Members(path.parent, {path.name: path}, Path.read_bytes), path.name)
        for domain, label, path in rows
    ]
    try:
        yield from decoded(
            photos, upright_square(size), threads, skip_corrupt=False, colours=colours
        )
    except UserError as error:
        # The cause alone, without the advice on a setting that tables do not have.
        raise UserError(f"{error.__context__ or error} Mend it, or remove its row.") from None
