"""What planning must know of a table: its periods, and whether it has changed."""

import hashlib
from functools import lru_cache
from pathlib import Path

from twa.data.table.description import Contents, Description
from twa.data.table.files import check_files
from twa.data.table.photos import photo_paths
from twa.data.table.rows import DatedRows, paths_of, read_rows


def survey(description: Description, known: Contents | None = None) -> Contents:
    """`known` is an earlier answer, which spares the reading if it still holds."""
    digest = files_digest(description)
    if known and known.digest == digest:
        return known
    return _contents(digest, *_remembered(description, digest))


def contents_of(rows: DatedRows, description: Description, digest: str) -> Contents:
    return _contents(digest, *_outline(rows, description))


def files_digest(description: Description) -> str:
    check_files(paths_of(description))
    digest = hashlib.sha256(description.model_dump_json().encode())
    for path in paths_of(description):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


@lru_cache(maxsize=8)
def _remembered(description: Description, digest: str) -> tuple[dict[str, float], list[Path]]:
    return _outline(read_rows(description), description)


def _outline(rows: DatedRows, description: Description) -> tuple[dict[str, float], list[Path]]:
    photos = photo_paths(rows.table, description.image) if description.image else []
    return {period.name: period.time for period in rows.periods.each}, photos


def _contents(digest: str, domains: dict[str, float], photos: list[Path]) -> Contents:
    if photos:
        # Reading every image at each planning would take too long.
        states = [(state.st_size, state.st_mtime_ns) for state in map(Path.stat, photos)]
        digest = hashlib.sha256(f"{digest}{states}".encode()).hexdigest()[:16]
    return Contents(digest=digest, domains=domains)
