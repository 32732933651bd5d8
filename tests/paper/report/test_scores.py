"""The field's scores, against values worked out by hand."""

import numpy as np
import pandas as pd
import pytest
from helpers.made_up import small_home, write, write_metrics
from helpers.support import build, project_in

from twa.scores.objectives import Classification
from twa.system.files import read_json


def test_balanced_accuracy_and_macro_f1():
    scores = Classification().scores(np.array([0, 0, 1, 2]), np.array([0, 0, 0, 1]))
    # Recalls are 2/3 and 0. F1 is 4/5 for class 0, and 0 for classes 1 and 2.
    assert scores == pytest.approx(
        {"accuracy": 50, "balanced_accuracy": 100 / 3, "macro_f1": 80 / 3}
    )


def drawn(folder, medium, about, accuracies):
    """`accuracies` has those of domains 1 to 5 for each split. Domain k has 10k samples."""
    rows = [{"label": "A", "method": "erm/last"}, {"label": "B", "method": "erm+tuned/last"}]
    about |= {"caption": "Test.", "dataset": "blobs", "model": "tiny", "groups": [{"rows": rows}]}
    small_home(folder, {f"{medium}/test": about})
    tuned = {"variants": {"tuned": {"search": {"training.lr": [0.1, 0.01]}}}}
    project = project_in(folder, tuned, home=folder)
    for targets, values in accuracies.items():
        for algorithm, worse in ("erm", 0), ("erm+tuned", 10):
            domains = [
                {
                    "name": str(k),
                    "time": k,
                    "n": 10 * k,
                    "accuracy": v - worse,
                    "loss": 1 - (v - worse) / 100,
                }
                for k, v in enumerate(values, 1)
            ]
            first, result = int(targets[0]) - 1, f"runs/blobs/tiny/{targets}/{algorithm}/seed0/last"
            write_metrics(project, result, np.mean([d["accuracy"] for d in domains[first:]]))
            content = read_json(project.results / result / "metrics.json")
            content |= {"sources": domains[:first], "domains": domains[first:]}
            write(project, f"{result}/metrics.json", content)
    build(project, f"{medium}/jobs/test")
    return pd.read_csv(project.results / f"{medium}/test.csv")


def test_fixed_and_streaming_scores_as_columns(tmp_path):
    columns = [
        {"label": over, "over": over} for over in ("in-distribution", "next", "mean", "worst")
    ]
    columns += [{"label": "loss", "metric": "log_loss", "over": "worst"}]
    columns += [
        {"label": f"stream {over}", "over": over, "stream": 2} for over in ("mean", "worst")
    ]
    accuracies = {"3-5": [90, 60, 80, 40, 45], "3-4": [0, 0, 80, 40], "4-5": [0, 0, 0, 70, 50]}
    table = drawn(tmp_path, "tables", {"targets": "3-5", "columns": columns}, accuracies)
    assert table["mean"][:7].tolist() == pytest.approx([70, 80, 55, 40, 0.6, 60, 45])
    text = " ".join((tmp_path / "results/tables/test.md").read_text().split())
    assert "**40.0** | **0.600**" in text
    assert "training.lr was chosen among 2 trials of one seed, by source validation" in text


def test_the_heat_map_has_a_row_for_each_origin(tmp_path):
    about = {"kind": "heat_map", "targets": "4-5", "stream": "rest", "columns": [{"label": ""}]}
    points = drawn(
        tmp_path, "figures", about, {"4-5": [11, 12, 13, 14, 15], "5": [21, 22, 23, 24, 25]}
    )
    grid = points[points.method == "A"].pivot(
        index="trained_until", columns="tested_on", values="mean"
    )
    assert grid.loc[3, 5] == 15
    assert grid.loc[4].tolist() == [21, 22, 23, 24, 25]
