"""A plug-in may import the files beside it, and its hash covers them."""

from pathlib import Path

import pytest

from twa.errors import UserError
from twa.settings.code import code_hash
from twa.settings.plugins import import_plugin


def write(folder, **files):
    Path(folder).mkdir()
    for name, text in files.items():
        Path(folder, f"{name}.py").write_text(text)
    return f"{folder}/method.py"


@pytest.mark.parametrize(
    ("name", "line"), [("plain", "from plain import SIZE"), ("dotted", "from .dotted import SIZE")]
)
def test_it_imports_a_file_beside_it_and_an_edit_there_changes_its_hash(name, line):
    plugin = write("plugins", method=line, unused="", **{name: "SIZE = 3"})
    assert import_plugin(plugin).SIZE == 3
    before = code_hash(plugin)
    Path("plugins/unused.py").write_text("SIZE = 4")
    assert code_hash(plugin) == before
    Path(f"plugins/{name}.py").write_text("SIZE = 4")
    assert code_hash(plugin) != before


def test_two_folders_with_a_file_of_one_name_are_not_confused():
    first = write("a", method="from twin import SIZE", twin="SIZE = 1")
    second = write("b", method="from twin import SIZE", twin="SIZE = 2")
    dotted = write("c", method="from .twin import SIZE", twin="SIZE = 3")
    assert import_plugin(first).SIZE == 1
    with pytest.raises(UserError, match=r"Rename one, or import it as '\.twin'"):
        import_plugin(second)
    assert import_plugin(dotted).SIZE == 3
