"""The shape that docs/architecture.md describes."""

import ast
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name

import pytest
from helpers.support import HOME, RUN, assert_same_weights, metrics, project_in, runtime_of

from twa.data.store import prepared
from twa.evaluation.evaluate import evaluate
from twa.settings import code
from twa.strategies.base import TrainedRun
from twa.strategies.fitting import fit_strategy
from twa.system import tensors
from twa.training.experts import fine_tune
from twa.training.setup import Setup
from twa.training.train import train

CORE = (
    "version errors system scores averaging settings data models algorithms training strategies "
    "evaluation"
)
RANKS = {name: rank for rank, name in enumerate(CORE.split())} | {"paper": 20, "fit": 20, "cli": 21}
SOURCE = HOME / "src/twa"


def modules_in(package):
    parts = {file: file.relative_to(package.parent).parts for file in package.rglob("*.py")}
    return {
        ".".join(names).removesuffix(".py").removesuffix(".__init__"): file
        for file, names in parts.items()
    }


def imports_in(package):
    """For each module, those of the package that it imports, at any depth of its code."""
    modules = modules_in(package)
    graph = {}
    for module, file in modules.items():
        parent = ".".join(file.parent.relative_to(package.parent).parts)
        named = set()
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                named.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                origin = resolve_name("." * node.level + (node.module or ""), parent)
                for alias in node.names:
                    member = f"{origin}.{alias.name}"
                    named.add(member if member in modules else origin)
        graph[module] = named & modules.keys()
    return graph


def circle_in(package):
    try:
        TopologicalSorter(imports_in(package)).prepare()
    except CycleError as error:
        return set(error.args[1])
    return None


def test_no_modules_import_each_other_in_a_circle():
    assert circle_in(SOURCE) is None


@pytest.mark.parametrize(
    "closing",
    [
        "import planted.first",
        "def late():\n    from planted.first import NAME",
        "if TYPE_CHECKING:\n    from planted import first",
        "from .. import first",
    ],
)
def test_a_planted_circle_is_found(tmp_path, closing):
    package = tmp_path / "planted"
    (package / "inner").mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "first.py").write_text("from planted.inner import NAME")
    (package / "inner/__init__.py").write_text("from .last import NAME")
    (package / "inner/last.py").write_text("import os")
    assert circle_in(package) is None
    (package / "inner/last.py").write_text(closing)
    assert circle_in(package) == {"planted.first", "planted.inner", "planted.inner.last"}


def test_a_package_imports_only_those_below_it_and_neither_product_the_other():
    graph = imports_in(SOURCE)
    package_of = {module: module.split(".")[1] for module in graph.keys() - {"twa", "twa.__main__"}}
    assert set(package_of.values()) == set(RANKS)
    backwards = {
        (module, package_of[imported])
        for module, package in package_of.items()
        for imported in graph[module] - {"twa"}
        if package_of[imported] != package and RANKS[package_of[imported]] >= RANKS[package]
    }
    # This loader makes a user's table a dataset of the workflow.
    assert backwards == {("twa.data.loaders.table", "fit")}


def test_the_modules_that_no_hash_covers_exist():
    assert set(code._CANNOT_CHANGE_A_RESULT) <= modules_in(SOURCE).keys()


def test_the_stages_run_on_values_alone_and_agree_with_the_files(tmp_path):
    project = project_in(tmp_path)
    spec, runtime = project.job(f"{RUN}/twa-e").spec, runtime_of(project)
    loader, settings = spec.dataset.load()
    data = prepared(settings.kind, settings.domains(), loader.read(settings, runtime))
    recordings = train(Setup(spec, runtime, data))
    recordings |= fine_tune(Setup(spec, runtime, data), spec.experts, recordings)
    trained = TrainedRun(spec, runtime, data, {spec.sources: recordings})
    found, _ = evaluate(trained, *fit_strategy(trained))
    assert not list(tmp_path.iterdir())

    assert found["domains"] == metrics(project, f"{RUN}/twa-e")["domains"]
    last = tensors.load(project.results / RUN / "last.safetensors")
    assert_same_weights(recordings["last"], last)


def test_a_plug_in_is_imported_whole(tmp_path):
    (tmp_path / "whole.py").write_text(
        "from twa.strategies import uniform\n"
        "try:\n    COUNT = 1\nexcept ImportError:\n    pass\n"
        "COUNT += 2\n"
        "class Settings(uniform.Settings):\n    snapshots: int = COUNT\n"
    )
    project = project_in(tmp_path, {"strategies": {"whole": {"module": "whole.py"}}})
    assert project.job(f"{RUN}/whole").spec.strategy.options == {"snapshots": 3}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1\nimport nowhere\n", r"line 2\. ModuleNotFoundError"),
        ("def f(:\n", "SyntaxError"),
        ("raise SystemExit(2)", "SystemExit"),
        ("x = 1", "needs a class Settings"),
    ],
)
def test_a_broken_plug_in_is_named_to_those_who_use_it(tmp_path, text, message):
    (tmp_path / "broken.py").write_text(text)
    project = project_in(tmp_path, {"strategies": {"broken": {"module": "broken.py"}}})
    assert project.job(f"{RUN}/twa").spec.name == "twa"
    with pytest.raises(ValueError, match=rf"broken\.py.*{message}"):
        project.job(f"{RUN}/broken")
