"""The shape that docs/architecture.md describes."""

import ast
from graphlib import CycleError, TopologicalSorter
from importlib import import_module
from importlib.util import resolve_name

import pytest
from helpers.support import HOME, RUN, assert_same_weights, metrics, project_in, runtime_of

from twa.analysis.evaluate import evaluate
from twa.data.store import prepared
from twa.settings import code
from twa.storage import tensors
from twa.strategies.base import TrainedRun
from twa.strategies.fitting import fit_strategy
from twa.training.experts import fine_tune
from twa.training.setup import Setup
from twa.training.train import train

ORDER = (
    "version errors storage scores averaging settings machine data models algorithms training "
    "strategies analysis report planning cluster checking tables trees review fit cli"
)
SOURCE = HOME / "src/twa"
STUBS = {
    "twa.devices": "twa.machine.devices",
    "twa.files": "twa.storage.files",
    "twa.gpus": "twa.machine.gpus",
    "twa.layout": "twa.storage.layout",
    "twa.logs": "twa.machine.logs",
    "twa.models.sparing": "twa.models.padding_taps",
    "twa.objectives": "twa.scores.objectives",
    "twa.outline": "twa.storage.outline",
    "twa.own.saved": "twa.fit.saved",
    "twa.provenance": "twa.machine.provenance",
    "twa.scoring": "twa.models.scoring",
    "twa.spreadsheet": "twa.storage.spreadsheet",
    "twa.summaries": "twa.scores.summaries",
    "twa.tensors": "twa.storage.tensors",
    "twa.training.precision": "twa.algorithms.precision",
    "twa.training.scoring": "twa.models.scoring",
}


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


def test_no_package_imports_a_later_one():
    rank = {f"twa.{name}": position for position, name in enumerate(ORDER.split())}
    package_of = {
        module: ".".join(module.split(".")[:2])
        for module in modules_in(SOURCE)
        if module not in ("twa", "twa.__main__", *STUBS) and "._former" not in module
    }
    assert set(package_of.values()) == set(rank)
    graph = imports_in(SOURCE)
    backwards = {
        (module, package_of[imported])
        for module, package in package_of.items()
        for imported in graph[module] - {"twa"}
        if rank[package_of[imported]] > rank[package]
    }
    # This loader makes a user's table a dataset of the workflow.
    assert backwards == {("twa.data.loaders.table", "twa.tables")}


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


def test_each_former_module_leads_to_its_successor():
    stubs = {
        module.replace("._former", "")
        for module, file in modules_in(SOURCE).items()
        if "sys.modules[__name__] =" in file.read_text()
    }
    assert stubs == STUBS.keys()
    for former, successor in STUBS.items():
        assert import_module(former) is import_module(successor)


@pytest.mark.parametrize(
    ("module", "former", "successor"),
    [
        ("twa.data.batches", "Feed", "BatchLoader"),
        ("twa.report.table", "Table", "ResultTable"),
        ("twa.settings.specs", "Site", "Runtime"),
        ("twa.strategies.base", "Trained", "TrainedRun"),
    ],
)
def test_a_former_class_is_its_successor(module, former, successor):
    names = vars(import_module(module))
    assert names[former] is names[successor]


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
