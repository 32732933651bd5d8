import shutil

import pandas as pd
import pytest
import yaml
from helpers.made_up import write_metrics
from helpers.support import HOME, RUN, assert_compiles, build, everywhere, project_in

ROWS = [
    {"label": "Uniform", "method": "erm/uniform", "control": True},
    {"label": "TWA", "method": "erm/twa", "reported": ["91.5 ± 0.3"], "damaged": {"5": "a typo"}},
]
TABLE = {
    "caption": "A test.",
    "paper": "Table 0",
    "dataset": "blobs",
    "model": "tiny",
    "columns": [{"label": "5", "targets": "5"}],
    "groups": [{"rows": ROWS}],
}


@pytest.fixture
def home(tmp_path):
    """A working folder with the table `test`, in which the tiny settings count as published."""
    shutil.copy(HOME / "config.yaml", tmp_path)
    (tmp_path / "workflow/tables").mkdir(parents=True)
    describe(tmp_path, TABLE)
    published = project_in(tmp_path).config.model_dump(mode="json", exclude_unset=True)
    (tmp_path / "workflow/paper.yaml").write_text(yaml.safe_dump(published, sort_keys=False))
    return tmp_path


def describe(home, table):
    (home / "workflow/tables/test.yaml").write_text(yaml.safe_dump(table))


def with_accuracies(home, accuracies, *overrides):
    """A project whose results are made up, so that what is drawn from them is known."""
    project = project_in(home, {"seeds": 3}, *overrides, home=home)
    for strategy, values in accuracies.items():
        for seed, accuracy in enumerate(values):
            write_metrics(project, f"{RUN[:-1]}{seed}/{strategy}", accuracy)
    return project


def rendered(project, root=""):
    build(project, f"{root}tables/jobs/test")
    stem = project.results / root / "tables/test"
    markdown = " ".join(stem.with_suffix(".md").read_text().split())
    return stem.with_suffix(".tex"), markdown, pd.read_csv(stem.with_suffix(".csv"))


def test_a_table_shows_mean_deviation_the_best_and_the_published_value(home):
    project = with_accuracies(home, {"uniform": [70, 71, 75], "twa": [80, 82, 84]})
    tex, markdown, csv = rendered(project)
    assert list(csv.columns) == ["group", "row", "column", "mean", "std", "seeds", "reported"]
    assert list(csv["mean"]) == [72, 82]
    assert list(csv["std"]) == pytest.approx([7**0.5, 2])
    assert list(csv.reported.fillna(0)) == [0, 91.5]
    assert r"Uniform & 72.0 $\pm$ 2.6 \\" in tex.read_text()
    assert r"TWA & \textbf{\boldmath 82.0 $\pm$ 2.0} \\" in tex.read_text()
    assert "| *reported* | *91.5 ± 0.3†* |" in markdown
    assert "† Doubtful as published: a typo." in markdown
    assert "does not beat" not in markdown
    assert "Departs" not in markdown
    assert_compiles(tex)


@pytest.mark.parametrize("twa", [[69, 70, 71], [75, 66, 72]])
def test_the_caption_says_when_twa_does_not_beat_its_control(home, twa):
    project = with_accuracies(home, {"uniform": [70, 70, 70], "twa": twa})
    assert "TWA does not beat the control Uniform" in rendered(project)[1]


def test_departures_from_the_paper_are_printed(home):
    changes = everywhere(training={"lr": 0.5}), {"seeds": 2, "only_methods": "twa"}
    _, markdown, csv = rendered(with_accuracies(home, {"twa": [1, 2]}, *changes))
    assert list(csv.row) == ["TWA"]
    assert "training.lr 0.5 (paper: 0.01)" in markdown
    assert "Seeds: 0, 1," in markdown
    assert "Shows 1 of the 2 cells" in markdown


def test_a_partial_table_marks_what_is_missing_or_stale(home):
    with_accuracies(home, {"uniform": [50, 60], "twa": [80, 82, 84]})
    refitted = with_accuracies(home, {}, everywhere(selector={"steps": 9}))
    tex, markdown, csv = rendered(refitted, "partial/")
    assert "| Uniform | 55.0 ± 7.1 (2/3) | | TWA | n/a |" in markdown
    assert "Partial: 2 of 6 results are finished." in markdown
    assert list(csv.seeds) == [2, 0]
    assert_compiles(tex)


def test_text_stays_text(home):
    labels = ["=1+1", r"[50%_a&b] #$^~{\x} <b>|", "*naïve 数"]
    rows = [{"label": label, "method": "erm/twa"} for label in labels]
    describe(home, TABLE | {"caption": labels[1], "groups": [{"rows": rows}]})
    tex, markdown, csv = rendered(with_accuracies(home, {"twa": [1, 2, 3]}))
    assert list(csv.row) == ["'=1+1", *labels[1:]]
    assert r"\<b\>\|" in markdown
    assert r"50\%\_a\&b" in tex.read_text()
    assert_compiles(tex)


def test_a_summary_has_the_configured_methods_and_not_what_is_on_disk(home):
    project = with_accuracies(home, {"last": [1, 2, 3], "twa": [4, 6, 8], "best": [9, 9, 9]})
    assert (build(project, "runs/blobs/tiny/5") / "summary.csv").read_text() == (
        "algorithm,strategy,mean,std,seeds\nerm,last,2.0,1.0,3\nerm,twa,6.0,2.0,3\n"
    )


def test_a_figure_comes_with_its_points(home):
    (home / "workflow/figures").mkdir()
    (home / "workflow/figures/test.yaml").write_text(yaml.safe_dump(TABLE | {"kind": "over_time"}))
    project = project_in(home, home=home)
    build(project, "figures/jobs/test")
    points = pd.read_csv(project.results / "figures/test.csv")
    shares = points[points.panel == "coefficients"].groupby("domain")["mean"]
    assert list(shares.size()) == [4] * 5
    assert list(shares.sum()) == pytest.approx([1] * 5)
    assert list(points[(points.panel == "accuracy") & points.target].method) == ["Uniform", "TWA"]
    assert (project.results / "figures/test.pdf").read_bytes().startswith(b"%PDF")
