"""Snakemake's own flags and habits, on results that a real run has built."""

import json
import os
import shutil
import signal
import subprocess
import time

import pytest
from helpers.support import PLUGINS, RUN, TINY, Clone, everywhere

from twa.settings.plugins import built_in
from twa.system.layout import RECORDINGS

SUMMARY = "results/runs/blobs/tiny/5/summary.csv"
SPLIT = "results/data/blobs/splits/5/validation0.2/seed0/split.json"
OUTPUTS = {
    "prepare": [f"results/data/blobs/{name}" for name in ("store.json", "inputs.bin", "rows.bin")],
    "split": [SPLIT],
    "train": [
        f"results/{RUN}/{name}"
        for name in ("training.json", "history.csv", *(f"{n}.safetensors" for n in RECORDINGS))
    ],
    "fit_selector": [f"results/{RUN}/twa/{n}" for n in ("mixture.safetensors", "fitting.json")],
    "evaluate": [
        f"results/{RUN}/{strategy}/{name}"
        for strategy in ("last", "twa")
        for name in ("metrics.json", "predictions.csv")
    ],
    "summarize": [SUMMARY],
}
BOOKKEEPING = ("settings.json", "lineage.json", "benchmark.tsv", ".log")
OWN_RULE = """
rule copy:
    input:
        "results/runs/blobs/tiny/5/summary.csv",
    output:
        "results/tables/{name}.csv",
    params:
        lines=config["custom"]["lines"],
    shell:
        "head -n {params.lines} {input} >{output}"


onstart:
    print("My own hook")
"""


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    clone = Clone(tmp_path_factory.mktemp("finished"), TINY)
    clone.run("snakemake", SUMMARY)
    return clone.folder


@pytest.fixture
def clone(finished, tmp_path):
    """With Snakemake's own notes on each job."""
    for name in "results", ".snakemake":
        shutil.copytree(finished / name, tmp_path / name)
    return Clone(tmp_path, TINY)


def results_in(folder):
    files = (file for file in folder.glob("results/**/*") if file.is_file())
    return {str(f.relative_to(folder)) for f in files if not f.name.endswith(BOOKKEEPING)}


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def summary_of(clone):
    """For each file, its rule, status and plan."""
    lines = [line.split("\t") for line in clone.run("snakemake", SUMMARY, "--summary").splitlines()]
    return {line[0]: (line[2], *line[-2:]) for line in lines if line[0].startswith("results/")}


def test_a_real_run_writes_just_what_the_summary_lists(clone):
    expected = {file: rule for rule, files in OUTPUTS.items() for file in files}
    assert results_in(clone.folder) == set(expected)
    assert summary_of(clone) == {file: (rule, "ok", "no update") for file, rule in expected.items()}
    assert len(list(clone.folder.glob("results/**/benchmark.tsv"))) == 7


def test_an_edited_rule_or_a_newer_input_repeats_none_of_our_jobs(clone):
    edit(clone.folder / "workflow/rules/train.smk", "} train {", "}  train  {")
    edit(clone.folder / "workflow/rules/train.smk", "store=STORE,", 'store=STORE, x="Snakefile",')
    os.utime(clone.folder / "results/data/blobs/inputs.bin")
    clone.configure(TINY, {"checkpoint_minutes": 3})
    assert clone.pending(SUMMARY) == {}


@pytest.mark.slow
def test_the_summary_says_what_changed(clone):
    clone.configure(TINY, everywhere(selector={"lr": 0.1}))
    found = summary_of(clone)
    cause = "selector.lr changed from 0.003 to 0.1"
    assert found[OUTPUTS["fit_selector"][0]] == ("fit_selector", cause, "update pending")
    assert {rule for rule, _, plan in found.values() if plan == "no update"} == {
        *("prepare", "split", "train", "evaluate")  # That of `last`.
    }


@pytest.mark.slow
def test_all_output_is_deleted_and_is_then_built_again(clone):
    clone.run("snakemake", SUMMARY, "--delete-all-output")
    assert not results_in(clone.folder)
    assert clone.pending(SUMMARY) == dict.fromkeys(OUTPUTS, 1) | {"evaluate": 2}


@pytest.mark.slow
def test_touch_stops_and_names_twa_keep(clone):
    edit(clone.folder / "src/twa/training/loop.py", "_loss_sum", "_sum_of_losses")
    assert "twa keep results" in clone.run("snakemake", SUMMARY, "--touch", succeeds=False)
    assert clone.pending(SUMMARY)["train"] == 1


@pytest.mark.slow
def test_threads_and_resources_are_set_by_rule(clone):
    flags = ["--set-threads", "train=2", "--set-resources", "evaluate:gpu=0", "--cores=2"]
    said = clone.run("snakemake", f"results/{RUN}/last/metrics.json", "-p", "-R", "train", *flags)
    assert "seed0/planned.json --threads 2 --gpus 1" in said
    assert "last/planned.json --threads 1 --gpus 0" in said
    metrics = json.loads((clone.folder / "results" / RUN / "last/metrics.json").read_text())
    stages = metrics["provenance"]["stages"]
    assert (stages["train"]["threads"], stages["evaluate"]["threads"]) == (2, 1)


@pytest.mark.slow
def test_a_users_rule_has_its_own_settings_and_snakemakes_usual_triggers(clone):
    snakefile, target = clone.folder / "Snakefile", "results/tables/my.rows.csv"
    snakefile.write_text(snakefile.read_text() + OWN_RULE)

    def lines():
        clone.run("snakemake", target)
        return (clone.folder / target).read_text().splitlines()

    clone.configure(TINY, {"custom": {"lines": 1}})
    assert lines() == ["algorithm,strategy,mean,std,seeds"]
    clone.configure(TINY, {"custom": {"lines": 2}})
    assert len(lines()) == 2
    edit(snakefile, "head -n", "tail -n")
    assert [line[:7] for line in lines()] == ["erm,las", "erm,twa"]
    clone.configure(TINY, {"custom": {"lines": 2}, "only_methods": "twa"})
    assert [line[:7] for line in lines()] == ["algorit", "erm,twa"]
    edit(snakefile, "tail -n", "head -n")
    clone.run("snakemake", target, "--touch")
    assert clone.pending(target) == {}


@pytest.mark.slow
def test_any_strategy_is_tried_on_a_finished_training(clone):
    facts = (clone.folder / "results" / RUN / "training.json").read_text()
    every = [f"results/{RUN}/{name}/metrics.json" for name in built_in("strategies")]
    trained = [
        line for line in clone.run("snakemake", "-n", *every).splitlines() if "train.log" in line
    ]
    # Only the backtests of auto and tea train, and on earlier splits.
    assert trained
    assert not [line for line in trained if RUN in line]
    clone.run("snakemake", *(file for file in every if "/swa" in file))
    assert (clone.folder / "results" / RUN / "training.json").read_text() == facts


@pytest.mark.slow
def test_a_failed_training_keeps_its_history_and_stays_due(tmp_path):
    failing = tmp_path / "failing.py"
    failing.write_text(
        "from twa.algorithms import erm\n"
        "Settings = erm.Settings\n"
        "class Trainer(erm.Trainer):\n"
        "    def validated(self, phase, scores):\n"
        "        raise RuntimeError('planted')\n"
    )
    clone = Clone(tmp_path, TINY, {"algorithms": {"erm": {"module": "failing.py"}}})
    history = f"results/{RUN}/history.csv"
    assert "planted" in clone.run("snakemake", history, succeeds=False)
    assert len((tmp_path / history).read_text().splitlines()) == 2
    assert clone.pending(history) == {"train": 1}


@pytest.mark.slow
def test_a_training_that_outlives_a_killed_snakemake_is_not_repeated(tmp_path):
    slow = {"models": {"tiny": {"module": str(PLUGINS / "sleepy.py"), "depth": 1, "pause": 0.05}}}
    clone, run = Clone(tmp_path, TINY, slow), tmp_path / "results" / RUN

    def wait_for(condition):
        deadline = time.monotonic() + 300
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    command = ["snakemake", f"results/{RUN}/training.json", "--nolock"]
    pausing = clone.environment | {"SLURM_JOB_ID": "1"}
    with subprocess.Popen(command, cwd=tmp_path, env=pausing) as snakemake:
        wait_for((run / "history.csv").exists)
        snakemake.send_signal(signal.SIGKILL)
    wait_for(lambda: not (run / "planned.json").exists())
    assert list(tmp_path.glob(".snakemake/incomplete/*"))
    assert clone.pending(f"results/{RUN}/last/metrics.json") == {"evaluate": 1}
