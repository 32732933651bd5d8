"""A dataset's download as a stage of the workflow, and `twa download`."""

import hashlib
import json

import pytest
from helpers import miniatures
from helpers.downloads import put, snapshot
from helpers.miniatures import Server, placed
from helpers.support import Clone, build, project_in

from twa.cli.main import main
from twa.errors import UserError


def test_a_cut_off_pickle_is_named_by_its_reader_and_a_whole_one_can_replace_it(tmp_path):
    miniatures.huffpost(tmp_path / "host")
    whole = (tmp_path / "host/huffpost/huffpost.pkl").read_bytes()
    put(tmp_path / "host/huffpost/huffpost.pkl", whole[:-40])
    with Server(tmp_path / "host") as server:
        project = project_in(tmp_path, {"mirrors": {"huffpost": f"{server.url}/huffpost"}})
        with pytest.raises(UserError, match=r"huffpost\.pkl.*(cut off|not a whole)"):
            build(project, "data/huffpost")
    put(tmp_path / "downloads/huffpost/huffpost.pkl", whole)
    build(project, "data/huffpost/download")
    assert (build(project, "data/huffpost") / "store.json").exists()


def test_a_whole_copy_of_clear10_needs_no_accepting_and_a_cut_off_one_is_refused(tmp_path):
    miniatures.clear(tmp_path / "host", classes=3)
    archive = tmp_path / "host/clear10/clear10-test.zip"
    whole = archive.read_bytes()
    with Server(tmp_path / "host") as server:
        project = project_in(tmp_path, {"mirrors": {"clear10": f"{server.url}/clear10"}})
        archive.write_bytes(whole[:-100])
        with pytest.raises(UserError, match=r"clear10-test\.zip: it is cut off"):
            build(project, "data/clear10/download")
        archive.write_bytes(whole)
        build(project, "data/clear10/download")
    record = (tmp_path / "downloads/clear10/clear10-test.zip.sha256").read_text()
    assert record.startswith(hashlib.sha256(whole).hexdigest())


def test_one_message_lists_every_missing_file_and_keeps_the_others(tmp_path):
    miniatures.elec2(tmp_path / "host")
    with Server(tmp_path / "host") as server:
        server.faults.update({"elec2/X.npy": [404], "elec2/indices.json": ["page"]})
        with pytest.raises(UserError, match=r"(?s)X\.npy.*HTTP 404.*indices\.json.*web page"):
            build(project_in(tmp_path, server.config()), "data/elec2")
    assert [file.name for file in tmp_path.glob("downloads/elec2/[!.]*")] == ["Y.npy"]
    assert not (tmp_path / "results/data/elec2/download/receipt.json").exists()


def test_a_file_that_changed_after_its_check_is_checked_again(tmp_path):
    miniatures.elec2(tmp_path / "raw")
    project = project_in(tmp_path, placed(tmp_path / "raw"))
    build(project, "data/elec2/download")
    miniatures.elec2(tmp_path / "raw", size=9)
    with pytest.raises(UserError, match=r"X\.npy has gone or changed"):
        build(project, "data/elec2")
    with pytest.raises(UserError, match=r"X\.npy cannot be used"):
        build(project, "data/elec2")


def test_a_mirror_for_no_source_is_refused(tmp_path):
    project = project_in(tmp_path, {"mirrors": {"arxiv-cs": "http://127.0.0.1/arxiv"}})
    with pytest.raises(UserError, match="Did you mean 'arxiv_cs'"):
        project.job("data/arxiv-cs/download")


def test_the_download_command_restores_files_and_touches_no_result(tmp_path, capsys):
    miniatures.elec2(tmp_path / "host")
    with Server(tmp_path / "host") as server:
        (tmp_path / "config.local.yaml").write_text(json.dumps(server.config()))
        assert main(["download", "elec2", "rgaussian"]) == 0
        assert main(["download", "elek2"]) == 1
    printed = capsys.readouterr()
    assert "downloads/elec2/X.npy" in printed.out
    assert "Did you mean 'elec2'?" in printed.err
    assert (tmp_path / "downloads/elec2/X.npy").is_file()
    assert not (tmp_path / "results").exists()


@pytest.mark.slow
def test_the_workflow_outlasts_a_dead_host_and_spares_raw_files(tmp_path):
    host, raw = tmp_path / "host", tmp_path / "downloads"
    miniatures.elec2(host)
    (host / "mnist").mkdir()
    store = "results/data/elec2/store.json"
    with Server(host) as server:
        clone = Clone(tmp_path, server.config())
        other = "results/data/rmnist-drain/store.json"
        output = clone.run("snakemake", "-c1", other, store, succeeds=False)
    assert "Place it by hand as downloads/mnist/train-images-idx3-ubyte.gz" in output
    assert "Traceback" not in output
    assert (tmp_path / store).exists()

    before = snapshot(raw)
    assert "prepare data/elec2" in clone.run("snakemake", "-c1", "--forceall", store)
    assert snapshot(raw) == before

    moved = {"downloads": "elsewhere", "mirrors": {"elec2": f"{server.url}/moved"}}
    clone.configure(server.config(), moved)
    published = tmp_path / "src/twa/data/downloads/published.py"
    published.write_text(published.read_text().replace("/BaiTheBest/", "/renamed/"))
    assert clone.pending(store) == {}
