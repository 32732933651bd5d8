"""Finding datasets, models, algorithms and strategies by name.

Each is a module with a class `Settings`. Those modules import torch, which the Snakefile must
not, so planning runs only that class and the statements it refers to.
"""

import ast
import importlib
import importlib.util
import pkgutil
import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

from twa.errors import UserError
from twa.settings.base import Strict, checked

Family = Literal["datasets", "models", "algorithms", "strategies"]
PACKAGES: dict[Family, str] = {
    "datasets": "twa.data.loaders",
    "models": "twa.models",
    "algorithms": "twa.algorithms",
    "strategies": "twa.strategies",
}


class Plugin(Strict):
    """A module, and every one of its settings."""

    module: str
    options: dict[str, Any]

    def load(self) -> tuple[ModuleType, Any]:
        """The imported module, and an instance of its `Settings`."""
        module = import_plugin(self.module)
        return module, checked(module.Settings, self.options, self.module)

    def declared(self) -> Any:
        """An instance of its `Settings`, without the import."""
        return checked(declared_settings(self.module), self.options, self.module)


@cache
def built_in(family: Family) -> dict[str, str]:
    """The package's own plug-ins: their modules by name."""
    package = importlib.import_module(PACKAGES[family])
    modules = {
        info.name.replace("_", "-"): f"{package.__name__}.{info.name}"
        for info in pkgutil.iter_modules(package.__path__)
    }
    return {
        name: module
        for name, module in modules.items()
        if "\nclass Settings(" in source_file(module).read_text(encoding="utf-8")
    }


def source_file(module: str) -> Path:
    """Where a dotted name, or a path ending in .py, has its code."""
    if module.endswith(".py"):
        found: str | None = module
    else:
        try:
            spec = importlib.util.find_spec(module)
        except (ImportError, ValueError):
            spec = None
        found = spec.origin if spec else None
    if not found or not Path(found).is_file():
        raise UserError(f"There is no module '{module}'.")
    return Path(found).absolute()


def syntax_tree(module: str) -> ast.Module:
    file = source_file(module)
    return _parse(file, file.read_bytes())


@cache
def _parse(file: Path, source: bytes) -> ast.Module:
    try:
        return ast.parse(source, str(file))
    except SyntaxError as error:
        raise UserError(f"{file}, line {error.lineno}: {error.msg}.") from None


def declared_settings(module: str) -> type[Strict]:
    return _settings_in(module, syntax_tree(module))


@cache
def _settings_in(module: str, tree: ast.Module) -> type[Strict]:
    wanted = {"Settings"}
    kept: set[ast.stmt] = set()
    while found := {s for s in tree.body if s not in kept and _names_bound(s) & wanted}:
        kept |= found
        wanted |= {n.id for s in found for n in ast.walk(s) if isinstance(n, ast.Name)}
    stand_in = ModuleType(f"_declared_{_flat_name(module)}")
    stand_in.__package__ = None if module.endswith(".py") else module.rpartition(".")[0]
    sys.modules[stand_in.__name__] = stand_in
    excerpt = ast.Module([s for s in tree.body if s in kept], type_ignores=[])
    exec(compile(excerpt, source_file(module), "exec"), vars(stand_in))
    settings = getattr(stand_in, "Settings", None)
    if not (isinstance(settings, type) and issubclass(settings, Strict)):
        raise UserError(f"The module '{module}' needs a class Settings: see docs/extending.md.")
    return settings


def _names_bound(statement: ast.stmt) -> set[str]:
    match statement:
        case ast.Import(names=names) | ast.ImportFrom(names=names):
            return {(alias.asname or alias.name).partition(".")[0] for alias in names}
        case ast.ClassDef(name=name) | ast.FunctionDef(name=name):
            return {name}
        case ast.Assign() | ast.AnnAssign():
            nodes = ast.walk(statement)
            return {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    return set()


def _flat_name(module: str) -> str:
    spelled = str(source_file(module)) if module.endswith(".py") else module
    return "".join(letter if letter.isalnum() else "_" for letter in spelled)


def import_plugin(module: str) -> ModuleType:
    if not module.endswith(".py"):
        return importlib.import_module(module)
    name = f"_plugin_{_flat_name(module)}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, source_file(module))
        assert spec
        assert spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]
