"""Every registered algorithm and strategy goes through the checks of `twa check`."""

import pytest
import torch
from helpers.support import HOME

from twa.errors import UserError
from twa.paper.checking.checks import CHECKS, run_checks
from twa.paper.checking.processes import in_this_process
from twa.paper.checking.scratch import Scratch
from twa.paper.checking.subject import find_subjects
from twa.settings.config import load_config
from twa.training.order import Order

CONFIG = load_config(HOME / "config.yaml")
ALGORITHMS = CONFIG.names("algorithms")
METHODS = [*ALGORITHMS, *CONFIG.names("strategies")]


@pytest.fixture(scope="module")
def scratch_on(tmp_path_factory):
    """A folder for each device, which keeps its trainings from test to test."""
    root = tmp_path_factory.mktemp("shared")
    return lambda device: Scratch(HOME, root / device, ({"device": device},))


@pytest.mark.parametrize("name", METHODS)
def test_passes_every_check(scratch_on, name, device):
    (subject,) = find_subjects(name, scratch_on(device))
    found = list(run_checks(subject, in_this_process))
    assert [check.message for check in found if not check.passed] == []
    assert len(found) == len(CHECKS[subject.family])
    if device == "cuda":
        assert torch.cuda.get_device_name() in found[-1].message


def test_a_pair_that_makes_no_sense_is_refused(scratch_on):
    (subject,) = find_subjects("drain", scratch_on("cpu"))
    with pytest.raises(UserError, match="twa does not work with drain"):
        subject.scratch.project().job(f"{subject.run.folder}/twa")


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_creates_no_tensor_on_the_wrong_device(scratch_on, algorithm):
    """With `meta` as the default device, a tensor made without `device=` cannot join the rest."""
    (subject,) = find_subjects(algorithm, scratch_on("cpu"))
    setup = subject.scratch.setup(subject.run)
    trainer = setup.new_algorithm()
    trainer.prepare(setup.sources, setup.batch_loader)
    for phase in (phase for phase in trainer.phases() if phase.steps):
        order = Order(phase, setup.sources.training, [0])
        batch = setup.batch_loader.batch(order.rows(0), order.groups)
        with torch.device("meta"):
            trainer.train().begin(phase)
            loss = trainer.update(batch, trainer.optimizers(phase), phase, 0)
            logits = trainer.model.eval()(batch.x, batch.t + 1)
        assert {each.device.type for each in (loss, logits, *trainer.buffers())} == {"cpu"}
