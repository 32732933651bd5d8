"""The history, while a training runs and after it has resumed."""

import pandas as pd
import pytest
import torch
from helpers.stopping import at_step, stop_at
from helpers.support import PLUGINS, RUN, build, everywhere, project_in

from twa.averaging.sampler import LateSampler
from twa.system.files import read_json
from twa.system.history import read_curves


def termed(folder, *overrides, **settings):
    entry = {"algorithms": {"erm": {"module": str(PLUGINS / "termed.py"), **settings}}}
    return project_in(folder, entry, everywhere(training={"steps": 31}), *overrides)


def test_each_term_is_the_mean_over_the_steps_that_logged_it(tmp_path):
    project = termed(tmp_path, everywhere(training={"lr_schedule": "linear"}), late_from=14)
    history = pd.read_csv(build(project, RUN) / "history.csv", index_col="step")
    assert history.loss_steps.to_dict() == {1: 1, 6: 4, 11: 9, 16: 14, 21: 19, 26: 24, 31: 29}
    assert history.loss_late.dropna().to_dict() == {16: 15, 21: 19, 26: 22.5}
    assert list(history.loss_half) == pytest.approx(list(history.loss / 2))
    assert list(history.lr) == pytest.approx([0.01 * left / 31 for left in range(31, 0, -5)])
    assert history.validation_macro_f1.notna().all()


def test_it_grows_as_the_training_goes_and_a_resumption_neither_doubles_nor_loses_a_line(tmp_path):
    whole = build(termed(tmp_path / "whole", late_from=14), RUN)
    project = termed(tmp_path, late_from=14)
    file, seen = project.results / RUN / "history.csv", []

    def look():
        seen.append(max(read_curves(file)["loss"]))

    def crash():
        with file.open("a") as torn:
            torn.write("31,train,0.")
        look()
        raise MemoryError

    stop_at(8, project)
    look()
    stop_at(18, project)
    look()
    with pytest.MonkeyPatch.context() as patch:
        at_step(patch, 19, look)
        at_step(patch, 27, crash)
        for _ in range(2):
            with pytest.raises(MemoryError):
                build(project, RUN)
    assert seen == [6, 16, 16, 26, 16, 26]

    resumed = build(project, RUN)
    assert file.read_text() == (whole / "history.csv").read_text()
    assert read_json(resumed / "training.json")["resumed_after"] == [8, 18]
    assert read_json(whole / "training.json")["resumed_after"] == []


def test_a_training_with_new_settings_starts_a_new_history(tmp_path):
    file = build(termed(tmp_path), RUN) / "history.csv"
    stop_at(7, project_in(tmp_path))
    assert list(pd.read_csv(file).step) == [1, 6]
    assert "loss_half" not in read_curves(file)


@pytest.mark.gpu
@pytest.mark.parametrize("compile", ["none", "whole-step"])
def test_the_history_makes_no_step_between_validations_wait_for_the_gpu(tmp_path, compile):
    training = {"evaluate_every": 15, "compile": compile, "lr_schedule": "cosine"}
    project = termed(tmp_path, {"device": "cuda"}, everywhere(training=training))
    stop_at(3, project)
    with pytest.MonkeyPatch.context() as patch:
        # A snapshot is copied to the CPU, so the few steps that take one do wait.
        patch.setattr(LateSampler, "step", lambda _: None)
        at_step(patch, 8, lambda: torch.cuda.set_sync_debug_mode("error"))
        at_step(patch, 15, lambda: torch.cuda.set_sync_debug_mode("default"))
        try:
            file = build(project, RUN) / "history.csv"
        finally:
            torch.cuda.set_sync_debug_mode("default")
    assert read_curves(file)["loss_steps"] == {1: 1, 16: 9, 31: 24}
