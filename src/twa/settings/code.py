"""Hashes of code that ignore comments, docstrings, messages, layout and the version of Python."""

import ast
import hashlib
import importlib.util
import json
from functools import cache
from pathlib import Path
from typing import Any

from twa.errors import UserError
from twa.settings.beside import files_beside
from twa.settings.plugins import source_file

_CANNOT_CHANGE_A_RESULT = (
    "twa.data.downloads.published",  # What was downloaded is in the data's fingerprint.
    "twa.errors",
    "twa.system.devices",
    "twa.system.logs",
    "twa.system.provenance",
    "twa.system.runtime",
    "twa.settings.base",  # Settings take effect through their frozen values.
    "twa.settings.beside",
    "twa.settings.plugins",
    "twa.settings.specs",
    "twa.settings.yaml_files",
    "twa.system.files",
    "twa.system.layout",
    "twa.training.checkpoint",
    "twa.version",
)


def code_hash(module: str) -> str:
    """A hash of the module and all that it imports from twa, its own package or its folder."""
    digests = {name: _digest(syntax_tree(name)) for name in sorted(modules_used_by(module))}
    return hashlib.sha256(json.dumps(digests).encode()).hexdigest()[:16]


def syntax_tree(module: str) -> ast.Module:
    file = source_file(module)
    return _parse(file, file.read_bytes())


@cache
def _parse(file: Path, source: bytes) -> ast.Module:
    return ast.parse(source, str(file))


def modules_used_by(module: str) -> set[str]:
    packages = ("twa",) if module.endswith(".py") else ("twa", module.partition(".")[0])
    found = {module, *map(str, files_beside(Path(module)))} if module.endswith(".py") else {module}
    waiting = list(found)
    while waiting:
        importer = waiting.pop()
        for name in _imports(importer, syntax_tree(importer), packages) - found:
            found.add(name)
            waiting.append(name)
    return found


@cache
def _imports(importer: str, tree: ast.Module, packages: tuple[str, ...]) -> set[str]:
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not (node.level and importer.endswith(".py")):
            origin = "." * node.level + (node.module or "")
            origin = importlib.util.resolve_name(origin, importer.rpartition(".")[0])
            if origin.partition(".")[0] in packages:
                names |= {_module_holding(origin, alias.name) for alias in node.names}
    return {
        name
        for name in names
        if name.partition(".")[0] in packages
        and name != "twa"  # It names the estimators, and through them nearly every module.
        and not any(f"{name}.".startswith(f"{spared}.") for spared in _CANNOT_CHANGE_A_RESULT)
    }


def _module_holding(origin: str, name: str) -> str:
    # Asking for a member of a plain module would import it, and torch with it.
    if source_file(origin).name == "__init__.py":
        try:
            source_file(f"{origin}.{name}")
        except UserError:
            return origin
        return f"{origin}.{name}"
    return origin


@cache
def _digest(tree: ast.Module) -> str:
    return hashlib.sha256(json.dumps(_canonical(tree)).encode()).hexdigest()


def _canonical(node: Any) -> Any:
    """The tree as plain lists. Empty fields are left out, since each Python adds some."""
    if isinstance(node, list):
        return [_canonical(item) for item in node if not _is_inert(item)]
    if isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call):
        return ["Raise", _canonical(node.exc.func)]
    if isinstance(node, ast.Constant):
        return ["Constant", ascii(node.value)]
    if isinstance(node, ast.JoinedStr):  # Some versions pad f-strings with empty pieces.
        pieces = [p for p in node.values if not (isinstance(p, ast.Constant) and p.value == "")]
        return ["JoinedStr", _canonical(pieces)]
    if isinstance(node, ast.AST):
        fields = {name: _canonical(value) for name, value in sorted(ast.iter_fields(node))}
        return [type(node).__name__, {k: v for k, v in fields.items() if v not in (None, [])}]
    return node


def _is_inert(node: Any) -> bool:
    """Whether a node cannot change a result: a docstring, a `pass`, a log line or a note."""
    match node:
        case ast.Pass() | ast.Expr(ast.Constant()) | ast.Assign([ast.Name("footnote")]):
            return True
        case ast.Expr(ast.Call(ast.Attribute(ast.Name("log"), "info" | "warning"))):
            return True
    return isinstance(node, ast.FunctionDef) and node.name in ("refuses_task", "refuses_strategy")
