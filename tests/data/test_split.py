"""The file that says which domains are sources and targets, and which rows are held out."""

import numpy as np
import pytest
from helpers.support import RUN, build, project_in, weight_files

from twa.errors import UserError
from twa.system.files import read_json, write_json

SPLIT = "data/blobs/splits/{}/validation0.2/seed{}"


def split_of(project, targets, seed):
    return read_json(build(project, SPLIT.format(targets, seed)) / "split.json")


def test_a_fifth_of_each_source_is_held_out_by_the_seed(tmp_path):
    project = project_in(tmp_path)
    split = split_of(project, "3-4", 0)
    assert [domain["name"] for domain in split["sources"]] == ["1", "2"]
    assert [domain["name"] for domain in split["targets"]] == ["3", "4"]
    for number, source in enumerate(split["sources"]):
        assert len(set(source["held_out"])) == 12
        assert {row // 60 for row in source["held_out"]} == {number}
    assert split_of(project, "5", 0)["sources"][:2] == split["sources"]
    assert split_of(project, "3-4", 1)["sources"] != split["sources"]


def test_training_never_learns_from_the_rows_that_the_file_holds_out(tmp_path):
    """They are not the seed's own rows, and in the second folder they are blank."""
    weights = []
    for name in "real", "blank":
        project = project_in(tmp_path / name)
        split = split_of(project, "5", 0)
        for number, source in enumerate(split["sources"]):
            source["held_out"] = list(range(60 * number, 60 * number + 30))
        write_json(project.results / SPLIT.format(5, 0) / "split.json", split)
        if name == "blank":
            np.memmap(project.results / "data/blobs/inputs.bin", shape=(5, 60, 144))[:, :30] = 0
        weights.append(weight_files(build(project, RUN))["last.safetensors"])
    assert weights[0] == weights[1]


def test_a_split_of_other_data_is_refused(tmp_path):
    split_of(project_in(tmp_path), "5", 0)
    larger = project_in(tmp_path, {"datasets": {"blobs": {"size": 90}}})
    build(larger, "data/blobs")
    with pytest.raises(UserError, match="was cut from other data"):
        build(larger, RUN)
