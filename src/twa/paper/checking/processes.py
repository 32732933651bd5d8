"""Calling a plug-in's code here or in a new process, with its failures as messages."""

import multiprocessing
import traceback
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import twa
from twa.errors import UserError

T = TypeVar("T")
Caller = Callable[..., Any]
"""`in_this_process` or `in_a_new_process`."""


def in_this_process(function: Callable[..., T], *arguments: Any) -> T:
    """Call `function`, and turn any exception into a UserError that names the user's line."""
    try:
        return function(*arguments)
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"{type(error).__name__}: {error}{_line_in_users_code(error)}") from None


def in_a_new_process(function: Callable[..., T], *arguments: Any) -> T:
    """Call `function` in a spawned process, which like a job shares no globals or hash seed."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(in_this_process, function, *arguments).result()


def _line_in_users_code(error: Exception) -> str:
    libraries = Path(twa.__file__).parent, Path(traceback.__file__).parent
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        file = Path(frame.filename)
        is_of_a_library = "site-packages" in file.parts or any(map(file.is_relative_to, libraries))
        if file.is_file() and not is_of_a_library:
            return f"\nIt came from {file}, line {frame.lineno}: {frame.line}"
    return ""
