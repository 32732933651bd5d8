import pandas as pd
import pytest
from helpers.support import TINY, Clone, assert_compiles, project_in

from twa.paper.staleness.frozen import freeze
from twa.system.files import read_json


@pytest.mark.slow
def test_the_quick_start(tmp_path):
    clone = Clone(tmp_path)
    output = clone.run("snakemake")
    table = pd.read_csv(tmp_path / "results/tables/quickstart.csv", index_col="row")
    assert list(table.index) == ["ERM (Last)", "ERM (IID)", "SWAD", "Uniform", "TWA", "TWA-E"]
    accuracy = table["mean"]
    assert accuracy["TWA"] >= max(accuracy["ERM (Last)"] + 1.5, accuracy["Uniform"] - 0.5)
    seeds = [read_json(file) for file in tmp_path.glob("results/runs/**/twa/metrics.json")]
    assert sum(metrics["effective_snapshots"] for metrics in seeds) >= 3 * len(seeds) == 9
    assert "| TWA-E" in output
    assert "37 of 37 steps" in output
    assert "jobid" not in output
    assert "Warning" not in output
    assert "results/figures/quickstart.{pdf,png,csv}" in output
    assert clone.pending() == {}
    assert_compiles(tmp_path / "results/tables/quickstart.tex")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--config", "seedz=1"], "Unknown setting 'seedz'"),
        (["results/runs/quickstart/cnn/1/summary.csv"], "'1' cannot be the targets of quickstart"),
        (["results/tables/claer10.tex"], "Did you mean 'clear10'?"),
    ],
)
def test_mistakes_are_refused_before_any_job_starts(tmp_path, words, message):
    output = Clone(tmp_path).run("snakemake", *words, succeeds=False)
    assert message in output
    assert "Traceback" not in output
    assert not (tmp_path / "results").exists()


def test_the_quick_start_has_few_jobs(tmp_path):
    jobs = {"prepare": 1, "split": 3, "train": 3, "fine_tune_experts": 3}
    jobs |= {"fit_selector": 6, "evaluate": 18}
    drawing = {"render_table": 1, "render_figure": 1, "quickstart": 1}
    assert Clone(tmp_path).pending() == jobs | drawing


def test_rendering_does_not_import_torch(tmp_path):
    clone = Clone(tmp_path)
    (tmp_path / "src/torch.py").write_text("raise RuntimeError('torch was imported')")
    for stage in "table", "figure":
        settings = freeze(project_in(tmp_path, {"seeds": 3}), f"partial/{stage}s/jobs/quickstart")
        clone.run("twa", "stage", stage, settings)
    assert "0 of 18 results" in (tmp_path / "results/partial/figures/quickstart.txt").read_text()


@pytest.mark.slow
def test_a_stage_runs_without_snakemake(tmp_path):
    clone = Clone(tmp_path, TINY)
    (tmp_path / "src/snakemake.py").write_text("raise RuntimeError('snakemake was imported')")
    for stage, folder in ("prepare", "data/blobs"), ("train", "runs/blobs/tiny/5/erm/seed0"):
        settings = clone.run("twa", "freeze", f"results/{folder}").strip()
        output = clone.run("twa", "stage", stage, settings)
    assert "step 60/60, validation accuracy" in output
