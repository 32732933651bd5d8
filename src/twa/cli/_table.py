"""Flags, checks and output shared by the commands that read a user's table or model."""

import argparse
import io
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from twa.errors import UserError


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("if the file leaves it open")
    group.add_argument(
        "--columns",
        type=lambda names: [name.strip() for name in names.split(",")],
        metavar="A,B,...",
        help="the names of the columns, for a file without a header",
    )
    group.add_argument(
        "--time-format",
        metavar="FORMAT",
        help="a pattern such as %%y%%m%%d, or day-first, month-first, year-first, year, epoch, "
        "excel or number",
    )
    group.add_argument("--decimal", choices=["point", "comma"], help="the decimal mark")
    group.add_argument(
        "--gaps", nargs="+", action="extend", metavar="WORD", help="what stands for an empty cell"
    )
    group.add_argument("--encoding", help="of text that is not Unicode, such as cp1252")
    group.add_argument("--sheet", nargs="+", action="extend", metavar="NAME", help="of a workbook")


def given(arguments: argparse.Namespace, keys: Iterable[str]) -> dict[str, Any]:
    return {key: value for key in keys if (value := getattr(arguments, key, None)) is not None}


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from 1 up")
    return int(text)


def check_output(path: Path | None, folder: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse an output that would replace the model in `folder`, or one of the `inputs`."""
    from twa.fit.folder import FitFolder
    from twa.fit.model_files import is_model_folder

    if path is None:
        return
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name a file with -o.")
    is_in_model = is_model_folder(folder) and path.resolve().is_relative_to(folder.resolve())
    is_input = any(path.resolve() == each.resolve() for each in inputs)
    if is_in_model or is_input or FitFolder(folder).owns(path):
        raise UserError(f"{path} belongs to the model or the data. Name another file with -o.")


def configure_output(**options: Any) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(**options)


def terminal_width() -> int | None:
    return min(100, shutil.get_terminal_size().columns) if sys.stdout.isatty() else None


def warn(notes: Iterable[str]) -> None:
    for note in notes:
        print("Warning:", "".join(c if c.isprintable() else " " for c in note), file=sys.stderr)
