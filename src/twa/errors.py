"""Failures that are shown as a message, with no traceback."""

import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType

EXTRAS = {
    "cdot": ["ot"],
    "tea": ["statsmodels"],
    "tensorboard": ["tensorboard"],
    "timm": ["timm"],
    "text": ["tokenizers", "transformers"],
}
"""The modules that each extra installs."""


class UserError(ValueError):
    """Something a user can put right. The message names the cause."""


class Damaged(UserError):
    """A file was read, and is not what was written."""


class Interrupted(UserError):
    """A signal stopped a training, which has saved its state."""


class Diverged(UserError):
    """A loss is no longer finite."""


@contextmanager
def plain_errors() -> Iterator[None]:
    """For code that Snakemake calls, which would bury the message in a traceback of its own."""
    try:
        yield
    except UserError as error:
        sys.exit(f"Error: {error}")


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that leads from a wrong name to a right one."""
    choices = list(known)
    if close := get_close_matches(name, choices, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(choices)}." if choices else "There are none to choose from."


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional library, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        if error.name != module.partition(".")[0]:
            raise
        lack = f"This needs {error.name}, which is not installed."
        raise UserError(f"{lack} {install_command(extra)}") from None


def install_command(extra: str) -> str:
    return f"Run: {shlex.quote(sys.executable)} -m pip install 'twa-pipeline[{extra}]'"
