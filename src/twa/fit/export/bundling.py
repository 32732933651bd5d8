"""The source code that an exported zip carries: copies of this package's own modules."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

PACKAGE = "twa_model"
"""The copies' package. It is not `twa`, so that any release of that may be imported beside it."""
_SOURCE = Path(__file__).parents[2]
_IMPORT_FROM_TWA = re.compile(r"^( *)from twa\.", re.MULTILINE)
_ENTRY_POINTS = {
    "__main__.py": "from twa.fit.export.command import main\n\nmain()\n",
    f"{PACKAGE}/__init__.py": "from twa.fit.export.model import Export, __doc__, __getattr__\n",
}


def bundled_code() -> dict[str, str]:
    """The entry points and all that they import from this package, by their paths in the zip."""
    sources = dict(_ENTRY_POINTS)
    waiting = list(sources.values())
    while waiting:
        for file in _imported_files(ast.parse(waiting.pop())):
            name = f"{PACKAGE}/{file.relative_to(_SOURCE).as_posix()}"
            if name not in sources:
                sources[name] = file.read_text(encoding="utf-8")
                waiting.append(sources[name])
    for name in list(sources):
        for folder in Path(name).parents[:-1]:
            sources.setdefault(f"{folder.as_posix()}/__init__.py", "")
    return {
        name: _IMPORT_FROM_TWA.sub(rf"\1from {PACKAGE}.", source)
        for name, source in sorted(sources.items())
    }


def _imported_files(node: ast.AST) -> Iterator[Path]:
    """The files of this package that code imports when it runs, also inside its functions."""
    match node:
        case ast.If(test=ast.Name("TYPE_CHECKING")):
            pass
        case ast.ImportFrom(module=str(module), names=names) if module.startswith("twa."):
            origin = _SOURCE.joinpath(*module.split(".")[1:])
            for alias in names:
                submodule = _file_of(origin / alias.name)
                yield submodule if submodule.is_file() else _file_of(origin)
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _imported_files(child)


def _file_of(module: Path) -> Path:
    return module / "__init__.py" if module.is_dir() else module.with_suffix(".py")
