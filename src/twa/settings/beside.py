"""The files beside a plug-in, which it may import as `helper` or as `.helper`."""

import ast
import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import ModuleType

from twa.errors import UserError

_folders: set[Path] = set()


@cache
def package_for(folder: Path) -> str:
    """Make a folder's files importable. Returns the name of a package that holds them."""
    _folders.add(folder)
    sys.path.append(str(folder))  # Last, so that a plug-in called timm.py hides no library.
    package = ModuleType(re.sub(r"\W", "_", f"_plugins{folder}"))
    package.__path__ = [str(folder)]
    sys.modules[package.__name__] = package
    return package.__name__


def check_name_clash(plugin: Path) -> None:
    """Raise if two plug-in folders hold a module of the same name, of which Python keeps one."""
    for name in {names[0] for dots, names in _imported_by(plugin) if not dots}:
        given = Path(getattr(sys.modules.get(name), "__file__", None) or "")
        for other in _folders - {plugin.parent}:
            if given in _files_of(other, [name]) and (own := _files_of(plugin.parent, [name])):
                raise UserError(
                    f"{plugin} imports '{name}', which is both {own[0]} and {given}. "
                    f"Rename one, or import it as '.{name}'."
                )


def files_beside(plugin: Path) -> set[Path]:
    """The files beside a plug-in that it imports, also indirectly or inside functions."""
    found, waiting = {plugin}, [plugin]
    while waiting:
        importer = waiting.pop()
        for dots, names in _imported_by(importer):
            # From the plug-in's path as given, so that a hash survives a move of the project.
            folder = importer.parents[:dots][-1] if dots else plugin.parent
            new = set(_files_of(folder, names)) - found
            found |= new
            waiting += new
    return found - {plugin}


def _imported_by(file: Path) -> Iterator[tuple[int, list[str]]]:
    """For each imported name, its number of leading dots and then its parts."""
    try:
        tree = ast.parse(file.read_bytes())
    except SyntaxError as error:
        raise UserError(
            f"Cannot import {file}, line {error.lineno}. SyntaxError: {error.msg}"
        ) from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parts = node.module.split(".") if node.module else []
            yield from ((node.level, [*parts, alias.name]) for alias in node.names)


def _files_of(folder: Path, names: list[str]) -> list[Path]:
    """The files that importing a.b runs: a.py or a/__init__.py, then the same for b."""
    files = []
    for name in names:
        folder = folder / name
        files += [folder.with_suffix(".py"), folder / "__init__.py"]
    return [file for file in files if file.is_file()]
