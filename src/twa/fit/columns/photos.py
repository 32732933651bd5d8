"""The photo column: paths that count from the table's folder."""

from pathlib import Path

from twa.errors import UserError
from twa.fit.reading.table import Table, as_text, counted


def photo_paths(table: Table, name: str) -> list[Path]:
    """The file of each row's photo. Raises if any is missing."""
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
