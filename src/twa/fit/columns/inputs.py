"""The inputs of fitting, each row's columns, text or photo, and the dataset that holds them."""

import math
import zlib
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from twa.data.downloads.archives import Members
from twa.data.encoding import Matrix, is_time
from twa.data.images import Photo, decoded
from twa.data.pixels import FORMATS, Colours, as_shown, deep_values, upright_square
from twa.data.store import Chunk, Dataset
from twa.errors import UserError
from twa.fit.columns.kinds import read_columns
from twa.fit.columns.photos import photo_paths
from twa.fit.columns.rows import DatedRows
from twa.fit.columns.schema import texts_of
from twa.fit.reading.description import Roles
from twa.fit.reading.table import Floats, Indices, Mask, counted

_ROWS_AT_ONCE = 50_000
_PHOTOS_FOR_RANGE = 500
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Inputs:
    """The inputs of a table's rows, in the table's order."""

    samples: NDArray[Any]
    """Raw rows of numbers, or objects: texts, or paths with None for a damaged photo."""
    hashes: Iterable[NDArray[np.uint32]]
    """Some numbers for each row, which depend on its content alone."""
    columns: list[dict[str, Any]] = field(default_factory=list)
    words: dict[str, list[str]] = field(default_factory=dict)
    """The texts of each column that is read beside the others."""
    photo_range: tuple[float, float] | None = None


@dataclass(frozen=True)
class TreeInputs:
    """The rows' instants and words, which trees read and a store lacks, in the store's order."""

    instants: Floats
    words: dict[str, NDArray[np.object_]]


def read_inputs(rows: DatedRows, roles: Roles, sources: int = 1) -> Inputs:
    """The inputs. Only the first `sources` periods are looked at for the range of photos."""
    if roles.text:
        return _text_inputs(rows, roles.text)
    if roles.image:
        return _photo_inputs(rows, roles.image, roles.photo_range, sources)
    columns, raw = read_columns(rows, roles)
    names = [column["name"] for column in columns if column["kind"] == "words"]
    words = {name: texts_of(rows.table, name) for name in names}
    return Inputs(raw, _column_hashes(columns, raw, words), columns, words)


def _text_inputs(rows: DatedRows, name: str) -> Inputs:
    texts = texts_of(rows.table, name)
    if empty := texts.count(""):
        rows.notes.append(f"The text is empty in {counted(empty, 'row')}, which are kept.")
    return Inputs(np.array(texts, object), [_hashed(texts)])


def _photo_inputs(
    rows: DatedRows, name: str, photo_range: tuple[float, float] | None, sources: int
) -> Inputs:
    paths = photo_paths(rows.table, name)
    is_damaged = _damaged(paths)
    if is_damaged.any():
        rows.notes.append(f"Skipped as damaged: {rows.table.quoted(name, is_damaged)}.")
    samples = np.array(paths, object)
    samples[is_damaged] = None
    is_source = rows.periods.index_of(rows.instants) < sources
    photo_range = photo_range or _range_of(sorted(samples[is_source & ~is_damaged]))
    return Inputs(samples, [_hashed(texts_of(rows.table, name))], photo_range=photo_range)


def _range_of(paths: Sequence[Path]) -> tuple[float, float] | None:
    """Black and white for all photos of 32 bits, from a sample of them. None if there are none."""
    pixels = [np.empty(0)]
    for path in paths[:: 1 + len(paths) // _PHOTOS_FOR_RANGE]:
        with Image.open(path, formats=FORMATS) as image:
            if image.mode in ("I", "F"):
                pixels.append(np.random.default_rng(0).choice(deep_values(image).ravel(), 2000))
    values = np.concatenate(pixels)
    values = values[np.abs(values) < 1e30]  # Rasters mark a gap with NaN, or the largest float.
    if not len(values):
        return None
    low, high = np.quantile(values, [0.001, 0.999]).tolist()  # A dead pixel must not set it.
    margin = (high - low) / 10
    return low - margin, high + margin


def _damaged(paths: Sequence[Path]) -> Mask:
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


def _column_hashes(
    columns: list[dict[str, Any]], raw: Matrix, words: dict[str, list[str]]
) -> Iterator[NDArray[np.uint32]]:
    """Each column's hashes. A category is hashed by name, since its code depends on other rows."""
    for column, values in zip(columns, raw.T, strict=True):
        if column["kind"] == "category":
            yield _hashed(column["values"])[values.astype(np.int64)]
        elif column["kind"] == "words":
            yield _hashed(words[column["name"]])
        elif not is_time(column):
            yield values.view(np.uint32)


def _hashed(texts: list[str]) -> NDArray[np.uint32]:
    return np.array([zlib.crc32(text.encode()) for text in texts], np.uint32)


def dataset_of(rows: DatedRows, inputs: Inputs, roles: Roles, threads: int) -> Dataset:
    return in_stored_order(rows, inputs, roles, threads)[0]


def in_stored_order(
    rows: DatedRows, inputs: Inputs, roles: Roles, threads: int
) -> tuple[Dataset, TreeInputs]:
    """The rows as a dataset, and what its store will not hold of them."""
    order = _order(rows, inputs)
    details = {"raw_columns": inputs.columns} if inputs.columns else {}
    chunks = _chunks(rows, inputs, order, roles, threads)
    words = {name: np.array(texts, object)[order] for name, texts in inputs.words.items()}
    dataset = Dataset(rows.classes, chunks, notes=rows.notes, details=details)
    stored = order[inputs.samples[order].astype(bool)] if roles.image else order
    return dataset, TreeInputs(rows.instants[stored], words)


def _chunks(
    rows: DatedRows, inputs: Inputs, order: Indices, roles: Roles, threads: int
) -> Iterator[Chunk]:
    names = [period.name for period in rows.periods.each]
    periods = rows.periods.index_of(rows.instants)[order]
    if roles.image:
        triples = zip(periods, rows.labels[order], inputs.samples[order], strict=True)
        photos = [(names[period], label, path) for period, label, path in triples if path]
        chunks = photo_chunks(
            photos, roles.image_size, threads, partial(as_shown, span=inputs.photo_range)
        )
        if rows.weights is not None:
            is_whole = inputs.samples[order].astype(bool)
            chunks = _weighted(chunks, rows.weights[order][is_whole])
        yield from chunks
        return
    rows_by_period = np.split(order, np.flatnonzero(np.diff(periods)) + 1)
    for name, members in zip(names, rows_by_period, strict=True):
        for part in np.array_split(members, math.ceil(len(members) / _ROWS_AT_ONCE)):
            weights = None if rows.weights is None else rows.weights[part]
            yield Chunk(name, inputs.samples[part], rows.labels[part], weights)


def photo_chunks(
    rows: Sequence[tuple[str, int, Path]], size: int, threads: int, colours: Colours = as_shown
) -> Iterator[Chunk]:
    """Photos decoded, upright and square. Each row is a domain, a label and a path."""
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


def _weighted(chunks: Iterable[Chunk], weights: Floats) -> Iterator[Chunk]:
    for chunk in chunks:
        own, weights = np.split(weights, [len(chunk.inputs)])
        yield replace(chunk, weights=own)


def _order(rows: DatedRows, inputs: Inputs) -> Indices:
    """The store's order: by time and then by content, so that a file's order changes nothing."""
    if rows.classes:
        content = _hashed(rows.classes)[rows.labels].astype(np.uint64)
    else:
        content = rows.labels.view(np.uint64)
    for hashes in inputs.hashes:
        content = (content ^ (content >> 29) ^ hashes) * _HASH_MULTIPLIER
    weights = [] if rows.weights is None else [rows.weights]
    return np.lexsort((*weights, rows.labels, content, rows.instants))
