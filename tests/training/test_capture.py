"""The captured step. Without a GPU, a tape of torch's operations stands in for the CUDA graph."""

import pytest
import torch
from helpers.support import PLUGINS, RUN, build, everywhere, project_in, weight_files
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from twa.data import delivery
from twa.errors import UserError
from twa.system import tensors
from twa.system.history import read_curves
from twa.training import captured
from twa.training.checkpoint import Checkpoint

CHANGING = {"crop": 10, "flip": True, "lr_decay": 0.8, "steps": 30, "deterministic": True}


class Tape(TorchDispatchMode):
    """Like a graph, it repeats operations on the same memory, with their numbers frozen."""

    devices = ("cpu",)
    replays = 0

    def warm_up(self, work):
        return work()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        assert "_local_scalar_dense" not in str(operation), "A graph cannot read a value."
        made = operation(*args, **kwargs or {})
        self.operations += [(operation, args, kwargs or {}, made)] * ("aten." in str(operation))
        return made

    def capture(self, work):
        self.operations = []
        with self:
            loss = work()
        done_already = [True]

        @torch.no_grad()
        def replay():
            Tape.replays += 1
            for operation, args, kwargs, made in () if done_already else self.operations:
                again = operation(*args, **kwargs)
                for old, new in zip(tree_leaves(made), tree_leaves(again), strict=True):
                    if isinstance(old, torch.Tensor) and old.data_ptr() != new.data_ptr():
                        old.data.copy_(new)
            done_already.clear()
            return loss.clone()

        return replay


@pytest.fixture
def trained(tmp_path, monkeypatch, device):
    if device == "cpu":
        monkeypatch.setattr(captured, "CudaGraph", Tape)
        monkeypatch.setattr(delivery, "for_training", lambda *given: delivery.Resident(*given[:3]))

    def train(compile, run=RUN, **training):
        recipe = everywhere(training=CHANGING | {"compile": compile} | training)
        termed = {"algorithms": {"termed": {"module": str(PLUGINS / "termed.py")}}}
        return build(project_in(tmp_path, recipe, termed, {"device": device}), run)

    return train


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
def test_a_captured_step_trains_the_same_weights(trained, device, optimizer, caplog):
    found, before = [], Tape.replays
    for mode in "none", "whole-step":
        folder = trained(mode, optimizer=optimizer, precision="float32")
        found.append([tensors.load(folder / f"{name}.safetensors") for name in ("last", "tails")])
    torch.testing.assert_close(*found, atol=1e-3, rtol=1e-3)
    assert "not captured" not in caplog.text
    assert device == "cuda" or Tape.replays == before + 27


def test_a_captured_step_logs_its_terms(trained, caplog):
    curves = read_curves(trained("whole-step", RUN.replace("erm", "termed")) / "history.csv")
    assert list(curves["loss_steps"].values()) == [1, 4, 9, 14, 19, 24, 28.5]
    assert {step: 2 * half for step, half in curves["loss_half"].items()} == pytest.approx(
        curves["loss"]
    )
    assert "not captured" not in caplog.text


def test_a_captured_training_resumes_exactly(trained, monkeypatch):
    expected, steps = weight_files(trained("whole-step")), iter(range(1, 99))

    def is_due(checkpoint):
        checkpoint.stop_asked = next(steps) == 12
        return checkpoint.stop_asked

    monkeypatch.setattr(Checkpoint, "is_due", is_due)
    with pytest.raises(UserError, match="Stopped by a signal"):
        trained("whole-step")
    assert weight_files(trained("whole-step")) == expected


def test_a_run_says_why_it_is_not_captured_and_goes_on(trained, monkeypatch, caplog):
    expected = weight_files(trained("whole-step"))

    def refuse(*_):
        raise RuntimeError("operation not permitted when stream is capturing\nand more")

    monkeypatch.setattr(captured.CudaGraph, "capture", refuse)
    assert weight_files(trained("whole-step")) == expected
    assert "not captured: operation not permitted when stream is capturing." in caplog.text
    trained("whole-step", RUN.replace("erm", "irm"))
    assert "not captured: the algorithm does not allow it" in caplog.text
    trained("whole-step", augment=["RandomInvert"], steps=2)
    assert "not captured: training.augment" in caplog.text


@pytest.mark.gpu
def test_a_failed_capture_leaves_the_stream_as_it_was():
    value, before = torch.ones(1, device="cuda"), torch.cuda.current_stream()
    with pytest.raises(RuntimeError, match="during capture"):
        captured.CudaGraph().capture(value.item)
    assert torch.cuda.current_stream() == before
