"""The scripts in envs/, with a stand-in for Python and pip."""

import re
import shutil

import pytest
from helpers.support import HOME, Clone


@pytest.fixture
def clone(tmp_path):
    shutil.copy(HOME / "pyproject.toml", tmp_path)
    clone = Clone(tmp_path)
    clone.environment["TWA_VENV"] = str(tmp_path)
    clone.stand_in("python", f'echo "$@" >>{tmp_path}/calls')
    return clone


@pytest.mark.parametrize("build", ["cuda12", "cpu"])
def test_pip_is_brought_up_to_date_before_it_meets_pytorchs_index(clone, build):
    clone.run("env", f"TWA_TORCH={build}", "envs/run", "true")
    calls = (clone.folder / "calls").read_text()
    assert calls.index("install pip>=23.2") < calls.index("--index-url")


@pytest.mark.parametrize(
    ("version", "is_pinned"), [("2.9.1", True), ("2.14.7", True), ("2.15.0", False), ("3.0", False)]
)
def test_a_torch_that_drops_the_v100_is_not_pinned(clone, version, is_pinned):
    clone.stand_in("pip", f"echo torch=={version}+cu130")
    said = clone.run("envs/pin", succeeds=is_pinned)
    assert ("no build for CUDA 12.6" in said) != is_pinned
    assert (
        f"torch=={version}\n" in (clone.folder / "envs/requirements.txt").read_text()
    ) == is_pinned


@pytest.mark.parametrize("file", ["requirements.txt", "environment.yaml"])
def test_the_pinned_torch_is_still_built_for_the_v100(file):
    series = re.search(r"\btorch==(\d+)\.(\d+)", (HOME / "envs" / file).read_text()).groups()
    assert tuple(map(int, series)) <= (2, 14), "TWA_TORCH=cuda12 needs a build for CUDA 12.6."
