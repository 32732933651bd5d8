import json
from dataclasses import replace
from statistics import fmean

import numpy as np
import pandas as pd
import pytest
import torch
from helpers.support import (
    PLUGINS,
    RUN,
    build,
    everywhere,
    metrics,
    project_in,
    runtime_of,
    weight_files,
)

from twa.algorithms.base import Phase
from twa.errors import UserError
from twa.paper.rules.running import run_stage
from twa.system import tensors
from twa.system.layout import RECORDINGS
from twa.training.order import Order

LOSSES = [3, 2, 1.5, 1.2, 1.1, 1.0, 1.05, 1.1, 1.2, 1.5, 1.2, 1.5, 1.6, 1.7, 1.8, 1.9, 2.0, 2.1]
"""After steps 1, 6, ... 86. The valley is segments 4, 5, 5, 6 ... 10: steps 17 to 51."""


def counted(folder, **recording):
    """The recordings of a run whose weight is the number of its step."""
    counter = {"algorithms": {"counter": {"module": str(PLUGINS / "counter.py"), "losses": LOSSES}}}
    project = project_in(folder, counter, everywhere(training={"steps": 86}, recording=recording))
    run = build(project, RUN.replace("erm", "counter"))
    return {file.stem: tensors.load(file) for file in run.glob("*.safetensors")}, run


def test_one_pass_records_what_every_strategy_needs(tmp_path):
    recorded, run = counted(tmp_path, zone=20, tails=[7, 500])
    assert recorded["initial"]["step"] == 0
    assert recorded["last"]["step"] == 86
    assert recorded["best"]["step"] == 26  # The first with a loss below ln 3, and so all right.
    assert recorded["valley"]["step"].item() == pytest.approx(fmean(range(32, 52)))
    tails = {length: weights["step"].item() for length, weights in recorded["tails"].items()}
    assert tails == pytest.approx({"7": 83, "20": 76.5, "500": 43.5})
    steps = [weights["step"].item() for weights in recorded["snapshots"].values()]
    assert steps == [int(step) for step in recorded["snapshots"]]
    assert len(steps) == 4
    assert min(steps) > 66

    valley = json.loads((run / "training.json").read_text())["valley"]
    assert (valley["case"], valley["first_step"], valley["last_step"]) == ("closed", 32, 51)
    history = pd.read_csv(run / "history.csv")
    assert list(history.step) == list(range(1, 87, 5))
    assert list(history.validation_loss) == pytest.approx(LOSSES, abs=1e-5)


def test_a_zone_longer_than_the_valley_takes_all_of_it(tmp_path):
    recorded, _ = counted(tmp_path, zone=500)
    expected = fmean([*range(17, 52), *range(22, 27)])
    assert recorded["valley"]["step"].item() == pytest.approx(expected)


def test_the_sampling_zone_can_end_with_the_valley(tmp_path):
    recorded, _ = counted(tmp_path, zone=20, snapshots=20, zone_ends_with="valley")
    assert sorted(map(int, recorded["snapshots"])) == list(range(32, 52))


def test_a_non_finite_loss_stops_the_training(tmp_path):
    project = project_in(tmp_path, everywhere(training={"lr": 1e30, "optimizer": "sgd"}))
    with pytest.raises(UserError, match=r"loss is not finite .* step \d+\. Lower training\.lr"):
        build(project, RUN)
    assert not (project.results / RUN / "last.safetensors").exists()


def test_experts_start_from_the_last_weights_with_batchnorm_frozen(tmp_path):
    project = project_in(tmp_path, everywhere(experts={"every": {"steps": 1}}))
    experts = tensors.load(build(project, f"{RUN}/experts/every") / "experts.safetensors")
    last = tensors.load(project.results / RUN / "last.safetensors")
    assert list(experts) == ["1", "2", "3", "4"]
    for expert in experts.values():
        assert torch.equal(expert["features.1.running_mean"], last["features.1.running_mean"])
        # Adam's first step moves a weight by the rate, which is 0.01 over four sources.
        moved = (expert["head.0.weight"] - last["head.0.weight"]).abs().max()
        assert moved.item() == pytest.approx(0.0025, rel=0.01)


def test_accuracy_is_the_unweighted_mean_over_whole_targets(tmp_path):
    project = project_in(tmp_path, {"datasets": {"blobs": {"noise_from": 5}}})
    folder = "runs/blobs/tiny/4-5/erm/seed0/last"
    found = metrics(project, folder)
    rows = pd.read_csv(project.results / folder / "predictions.csv")
    by_domain = 100 * (rows.label == rows.prediction).groupby(rows.domain).mean()
    assert [(d["name"], d["time"], d["n"]) for d in found["domains"]] == [
        ("4", 4, 60),
        ("5", 5, 67),
    ]
    assert [domain["accuracy"] for domain in found["domains"]] == pytest.approx(list(by_domain))
    assert found["accuracy"] == pytest.approx(by_domain.mean())
    assert by_domain[4] > 95 > 60 > by_domain[5]


def test_an_epoch_covers_each_training_row_once_and_batches_follow_the_phase():
    training = [np.arange(0, 7), np.arange(10, 15)]

    def rows(batching, batch, steps):
        order = Order(Phase("", steps, (0, 1), batching, batch, 0.1), training, [0])
        return np.stack([order.rows(step) for step in range(steps)])

    first, second = rows("pooled", 8, 3).reshape(2, 12)
    assert sorted(first) == sorted(second) == list(np.concatenate(training))
    assert list(first) != list(second)
    assert (rows("per-domain", 2, 2) // 10).tolist() == [[0, 0, 1, 1]] * 2
    assert (rows("one-domain", 2, 3) // 10).tolist() == [[0, 0], [1, 1], [0, 0]]


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_recording_is_the_same_when_it_is_kept_alone(tmp_path, name):
    project = project_in(tmp_path, everywhere(recording={"tails": [7]}))
    whole = (build(project, RUN) / f"{name}.safetensors").read_bytes()
    folder = project.results / RUN
    run_stage(folder / "settings.json", replace(runtime_of(project), recordings=(name,)))
    assert weight_files(folder) == {f"{name}.safetensors": whole}
