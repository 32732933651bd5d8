import pandas as pd
import pytest
import yaml
from helpers.made_up import small_home, stage, write_metrics, write_store
from helpers.support import HOME, RUN, assert_compiles, build, everywhere, project_in

from twa.errors import UserError


def shipped(name):
    return yaml.safe_load((HOME / f"workflow/tables/{name}.yaml").read_text())


def rendered(project, root=""):
    build(project, f"{root}tables/jobs/test")
    stem = project.results / root / "tables/test"
    markdown = " ".join(stem.with_suffix(".md").read_text().split())
    return markdown, pd.read_csv(stem.with_suffix(".csv"), index_col=["row", "column"])


@pytest.fixture
def costs(tmp_path):
    column = {"label": "Tiny", "dataset": "blobs", "model": "tiny", "targets": "5"}
    table = shipped("cost")
    small_home(tmp_path, {"tables/test": table | table["cpu"] | {"columns": [column]}})
    return project_in(tmp_path, {"seeds": 2}, home=tmp_path)


def write_times(project, *times):
    for seed, (train, fit) in enumerate(times):
        stages = {"train": train, "fit": fit, "evaluate": stage(1e6, "Another")}
        write_metrics(project, f"{RUN[:-1]}{seed}/twa", 50, stages=stages)


def test_costs_are_the_recorded_times_without_evaluation(costs):
    write_times(costs, (stage(90), stage(10)), (stage(140), stage(60)))
    markdown, csv = rendered(costs)
    assert list(csv["mean"]) == pytest.approx([35, 150, 20])
    assert "| TWA Proportion | 20.0 ± 14.1% |" in markdown
    assert "Measured on Made-up GPU." in markdown
    assert "logits are computed once" in markdown


def test_costs_from_several_devices_say_so(costs):
    write_times(costs, (stage(9), stage(1, "CPU: Z80", 2)), (stage(9), stage(1)))
    assert "comparable: Made-up GPU for Tiny; CPU: Z80 (2 threads) for Tiny." in rendered(costs)[0]


def test_costs_read_what_a_real_run_records(tmp_path, costs):
    project = project_in(tmp_path, home=tmp_path)
    markdown, csv = rendered(project)
    fit, total, share = csv["mean"]
    assert 0 < fit < total
    assert share == pytest.approx(100 * fit / total)
    assert "Measured on CPU: " in markdown


def test_table_1_counts_the_prepared_data(tmp_path):
    rows = [
        {"label": "Blobs", "dataset": "blobs", "reported": ["1,200", 3, "(9, 8, 3)", None]},
        {"label": "Digits", "dataset": "quickstart"},
    ]
    columns = [{"label": label} for label in ("Samples", "Classes", "Input shape", "Models")]
    stated = {"Blobs": {"Models": "R18"}, "Digits": {"Models": "CNN"}}
    table = shipped("datasets") | {"columns": columns, "groups": [{"rows": rows}]}
    small_home(tmp_path, {"tables/test": table | {"options": {"stated": stated}}})
    project = project_in(tmp_path, home=tmp_path)
    write_store(project, "blobs", [1000, 234], 4, [3, 9, 8], ["Some are missing."])
    markdown, csv = rendered(project, "partial/")
    assert "| Blobs | 1,234 | 4 | (9, 8, 3) | R18 |" in markdown
    assert "| Digits | n/a | n/a | n/a | CNN |" in markdown
    assert "Blobs: Some are missing. Partial: 1 of 2 results" in markdown
    assert list(csv.loc["Blobs", "Samples"][["mean", "reported"]]) == ["1234", "1200.0"]
    assert_compiles(project.results / "partial/tables/test.tex")

    cropped = project_in(tmp_path, everywhere(training={"crop": 7}), home=tmp_path)
    assert "| (7, 7, 3) |" in rendered(cropped, "partial/")[0]

    small_home(tmp_path, {"tables/test": table})
    with pytest.raises(UserError, match="has no 'Models' for 'Blobs'"):
        rendered(project_in(tmp_path, home=tmp_path), "partial/")
