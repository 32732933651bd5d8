"""A folder of photos, such as TIME/CLASS/photo.jpg or YEAR/MONTH/CLASS/photo.jpg, as a sheet."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from twa.errors import UserError
from twa.fit.reading.request import ReadRequest
from twa.fit.reading.table import Sheet, counted

_SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".gif", ".bmp", ".tif", ".tiff", ".webp")
_HIDDEN = re.compile(r"\..*|__MACOSX|__pycache__|@eaDir|@__thumb|@Recycle")
_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_MONTHS = {name[:end]: k for k, name in enumerate(_MONTH_NAMES, 1) for end in (3, 4, None)}
_MOST_NAMED = 5


class _Photo(NamedTuple):
    path: Path
    time: str
    folders: tuple[str, ...]
    """The folders below those that name the time."""


def photos_in(folder: Path) -> tuple[list[Path], list[Path]]:
    """The photos below the folder, and the other files that are not hidden, relative to it."""
    photos, others, _ = _listed(folder)
    return photos, others


def has_classes(folder: Path, classes: Iterable[str]) -> bool:
    """Whether any photo lies below a folder that is named after one of these."""
    return not {name for path in photos_in(folder)[0] for name in path.parts[1:-1]}.isdisjoint(
        classes
    )


def _listed(folder: Path) -> tuple[list[Path], list[Path], list[str]]:
    """The photos and the other visible files below the folder, and notes on what is skipped."""
    errors: list[OSError] = []
    walk = os.walk(folder, onerror=errors.append, followlinks=True)
    paths = (Path(parent, name).relative_to(folder) for parent, _, names in walk for name in names)
    photos: list[Path] = []
    others: list[Path] = []
    hidden: list[Path] = []
    for path in sorted(paths):
        is_photo = path.suffix.lower() in _SUFFIXES
        if not any(map(_HIDDEN.fullmatch, path.parts)):
            (photos if is_photo else others).append(path)
        elif is_photo:
            hidden.append(path)
    notes = [f"Skipped: the folder {error.filename} ({error.strerror})." for error in errors]
    if hidden:
        names = (next(filter(_HIDDEN.fullmatch, path.parts)) for path in hidden)
        notes.append(f"Skipped: {counted(len(hidden), 'hidden photo')} ({_first_few(names)}).")
    return photos, others, notes


def photo_sheet(folder: Path, request: ReadRequest) -> Sheet:
    """A row for each photo. The wanted columns are the time, the label if needed, and the path."""
    paths, stray, notes = _listed(folder)
    needs_labels = len(request.wanted) > 2
    photos = _dated(paths, request, needs_labels)
    if needs_labels:
        stray += [photo.path for photo in photos if not photo.folders]
        photos = [photo for photo in photos if photo.folders]
    notes += _note_on_stray(stray)
    if not photos:
        trouble = f"{folder} has no photos as TIME/CLASS/photo.jpg."
        raise UserError(" ".join([trouble, *notes, "For tables, name the files in it."]))
    request.notes.extend(notes)
    texts = [[photo.time for photo in photos]]
    if needs_labels:
        request.notes.extend(_notes_on_depth(photos))
        texts.append([photo.folders[0] for photo in photos])
    texts.append([photo.path.as_posix() for photo in photos])
    pairs = zip(request.wanted, texts, strict=False)
    columns = {name: pa.chunked_array([cells]) for name, cells in pairs}
    return Sheet(folder, columns, np.arange(1, len(photos) + 1), "photo", photo_folder=folder)


def _dated(paths: list[Path], request: ReadRequest, needs_labels: bool) -> list[_Photo]:
    """The photos with their times: the first folder, and any of months and days below it."""
    photos = [_Photo(path, path.parts[0], path.parts[1:-1]) for path in paths]
    format = request.reading.time_format or request.fitted_time_format
    # Unless the format says how exact the times are, a last folder 3 may be a class.
    folders_kept = 1 if needs_labels or not format else 0
    for _ in range(2):
        finer = [_finer(photo, format, folders_kept) for photo in photos]
        # Among classes that are numbered from 0, or past 12, a 3 is no month either.
        has_other_numbers = any(
            len(photo.folders) > folders_kept and photo.folders[0].isdecimal() and not found
            for photo, found in zip(photos, finer, strict=True)
        )
        if has_other_numbers or sum(map(bool, finer)) <= len(photos) / 2:
            break
        photos = [_finer(photo, format, folders_kept=0) or photo for photo in photos]
    return photos


def _finer(photo: _Photo, format: str | None, folders_kept: int) -> _Photo | None:
    """The photo with one more folder in its time, if that names a part of its year or month."""
    if len(photo.folders) <= folders_kept:
        return None
    has_days = not format or format in ("date", "day-first", "month-first", "year-first")
    name = photo.folders[0].lower().removeprefix(f"{photo.time}-").removeprefix(photo.time)
    part = None
    if re.fullmatch(r"[12]\d{3}", photo.time) and (has_days or format == "%Y-%m"):
        part = _part_of_year(name)
    elif re.fullmatch(r"\d{4}-\d\d", photo.time) and has_days:
        part = name.zfill(2) if re.fullmatch(r"0?[1-9]|[12]\d|3[01]", name) else None
    return _Photo(photo.path, f"{photo.time}-{part}", photo.folders[1:]) if part else None


def _part_of_year(name: str) -> str | None:
    """A month, a quarter or a day, as it follows the year in an ISO date."""
    if month := re.fullmatch(r"(0?[1-9]|1[0-2])(?:[-_ .]+([a-z]+))?", name):
        is_month = not month[2] or _MONTHS.get(month[2]) == int(month[1])
        return month[1].zfill(2) if is_month else None
    if name in _MONTHS:
        return f"{_MONTHS[name]:02}"
    return name.upper() if re.fullmatch(r"q[1-4]|(0[1-9]|1[0-2])-[0-3]\d", name) else None


def _note_on_stray(paths: list[Path]) -> list[str]:
    """A note on skipped files, by suffix, so that notes.txt does not hide 1,000 .heic photos."""
    kinds: dict[str, list[Path]] = {}
    for path in paths:
        kinds.setdefault(path.suffix.lower(), []).append(path)
    largest_first = sorted(kinds.values(), key=len, reverse=True)
    named = (f"{counted(len(kind), 'stray file')} (first: {kind[0]})" for kind in largest_first)
    return [f"Skipped: {_first_few(named)}."] if paths else []


def _notes_on_depth(photos: list[_Photo]) -> list[str]:
    notes = []
    if dated := next((photo for photo in photos if photo.time != photo.path.parts[0]), None):
        format = "year" if dated.path.parts[0].isdecimal() else "%Y-%m"
        notes.append(
            f"{dated.path} has the time {dated.time} and the class '{dated.folders[0]}'. "
            f"If the second folder is the class, give --time-format {format}."
        )
    if deep := [photo for photo in photos if len(photo.folders) > 1]:
        notes.append(
            f"Deeper folders are not classes: {deep[0].path} has the class '{deep[0].folders[0]}' "
            f"({counted(len(deep), 'such photo')}). If that is wrong, list the photos in a table, "
            "and name its column of paths with --image."
        )
    return notes


def _first_few(texts: Iterable[str]) -> str:
    different = list(dict.fromkeys(texts))
    named = ", ".join(different[:_MOST_NAMED])
    return f"{named} and others" if len(different) > _MOST_NAMED else named
