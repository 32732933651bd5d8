"""Which rows a training is validated on, and which of its steps may be the best."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers.support import RUN, build, everywhere, metrics, project_in

from twa.algorithms.base import Phase
from twa.system import tensors
from twa.training import recorder, watched
from twa.training.watched import affordable, watched_rows


@pytest.mark.parametrize(
    ("phases", "every", "expected"),
    [
        # arXiv: steps 1, 201, ... 5801 and 6000 make 31 validations.
        ([Phase("", 6000, (0, 1), "pooled", 64, 1)], 200, 3 * 384_000 // 31),
        ([Phase("", 201, (0, 1), "per-domain", 50, 1)], 100, 3 * 20_100 // 3),
        ([Phase("", 100, (0, 1), "one-domain", n, 1) for n in (10, 30)], 500, 3 * 4000 // 2),
        ([Phase("", 1, (0, 1), "pooled", 8, 1)], 100, 1000),
    ],
)
def test_all_validations_may_take_three_samples_for_each_one_trained(phases, every, expected):
    assert affordable(phases, every) == expected


def test_the_sample_is_seeded_and_shared_equally_among_the_sources():
    held_out = [np.arange(0, 500), np.arange(0), np.arange(1000, 1010), np.arange(2000, 2100)]
    chosen = watched_rows(held_out, 110, seed=0)
    assert [(source, len(rows)) for source, rows in chosen.items()] == [(0, 50), (2, 10), (3, 50)]
    for source, rows in chosen.items():
        assert list(rows) == sorted(set(rows) & set(held_out[source]))
    assert chosen[0].max() > 400  # Not the first rows, which a store may have sorted by label.
    assert list(watched_rows(held_out, 110, seed=0)[0]) == list(chosen[0])
    assert list(watched_rows(held_out, 110, seed=1)[0]) != list(chosen[0])

    whole = watched_rows(held_out, 610, seed=0)
    assert np.array_equal(np.concatenate(list(whole.values())), np.concatenate(held_out))


def test_a_training_validates_within_its_means_and_is_evaluated_on_all(tmp_path, monkeypatch):
    validated, score_each = [], recorder.score_each

    def listening(model, batch_loader, domains):
        validated.append(np.concatenate(domains).tolist())
        return score_each(model, batch_loader, domains)

    monkeypatch.setattr(recorder, "score_each", listening)
    short = everywhere(training={"steps": 8, "batch": 4, "evaluate_every": 3})
    whole = metrics(project_in(tmp_path / "whole", short), f"{RUN}/best")
    held_out = sum(source["n"] for source in whole["sources"])
    assert [len(rows) for rows in validated] == [held_out] * 4
    assert "validated_on" not in whole["provenance"]["stages"]["train"]

    validated.clear()
    monkeypatch.setattr(watched, "_FEWEST", 1)
    found = metrics(project_in(tmp_path / "sampled", short), f"{RUN}/best")
    assert sum(map(len, validated)) == 3 * 8 * 4 < 4 * held_out
    assert validated == [validated[0]] * 4
    assert found["provenance"]["stages"]["train"]["validated_on"] == {"samples": 24, "of": held_out}
    assert sum(source["n"] for source in found["sources"]) == held_out


@pytest.mark.parametrize(("graph_length", "best_step"), [(0.5, 11), (0, 1)])
def test_adagraphs_best_weights_have_their_graph(tmp_path, monkeypatch, graph_length, best_step):
    """The accuracy falls from each validation to the next: after steps 1, 6, 11 and 15."""
    accuracies, score_each = iter([90, 80, 70, 60]), recorder.score_each

    def falling(*arguments):
        scores = {"accuracy": next(accuracies)}
        return [replace(each, scores=scores) for each in score_each(*arguments)]

    monkeypatch.setattr(recorder, "score_each", falling)
    settings = {"algorithms": {"adagraph": {"graph_length": graph_length}}}
    project = project_in(tmp_path, settings, everywhere(training={"steps": 10}))
    run = build(project, RUN.replace("erm", "adagraph"))
    assert pd.read_csv(run / "history.csv").validation_accuracy.idxmax() == 0
    assert json.loads((run / "training.json").read_text())["best_step"] == best_step
    assert tensors.load(run / "best.safetensors")["linked"].item() == bool(graph_length)
