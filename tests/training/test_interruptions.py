import errno
import logging
import multiprocessing
import os
import re
import resource
import signal
from unittest.mock import Mock

import pytest
from helpers.stopping import at_step, stop_at
from helpers.support import RUN, build, everywhere, project_in, weight_files

from twa.errors import UserError

EVERY_STEP = {"checkpoint_minutes": 1e-9}


def train_and_be_killed(folder, step):
    patch = pytest.MonkeyPatch()
    at_step(patch, step, lambda: os.kill(os.getpid(), signal.SIGKILL))
    build(project_in(folder, EVERY_STEP), RUN)


def test_a_run_killed_before_inside_and_after_the_zone_ends_the_same(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    expected = build(project_in(tmp_path / "whole"), RUN)
    # The zone is steps 41 to 60. The last kill comes once it is over, with nothing written yet.
    for step in 13, 48, 60:
        child = multiprocessing.get_context("fork").Process(
            target=train_and_be_killed, args=(tmp_path, step)
        )
        child.start()
        child.join()
        assert child.exitcode == -signal.SIGKILL
    found = build(project_in(tmp_path), RUN)
    assert re.search("resuming after step 5[89] of 60", caplog.text)  # The last may be unwritten.
    assert weight_files(found) == weight_files(expected)
    assert (found / "history.csv").read_text() == (expected / "history.csv").read_text()


@pytest.mark.parametrize(
    "change", [everywhere(training={"lr": 0.02}), {"datasets": {"blobs": {"size": 50}}}]
)
def test_a_checkpoint_of_other_settings_or_data_is_not_resumed(tmp_path, caplog, change):
    stop_at(20, project_in(tmp_path))
    changed = project_in(tmp_path, change)
    for folder in changed.job(RUN).upstream:
        build(changed, folder)
    found = weight_files(build(changed, RUN))
    assert "other settings, code or data" in caplog.text
    assert found == weight_files(build(project_in(tmp_path / "fresh", change), RUN))


def test_a_checkpoint_of_other_code_is_not_resumed(tmp_path, caplog):
    plugin = tmp_path / "mine.py"
    plugin.write_text("from twa.algorithms.erm import Settings, Trainer\n")
    mine = {"algorithms": {"erm": {"module": str(plugin)}}}
    stop_at(20, project_in(tmp_path, mine))
    plugin.write_text(plugin.read_text() + "CHANGED = True\n")
    build(project_in(tmp_path, mine), RUN)
    assert "other settings, code or data" in caplog.text


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b[:-9] + bytes([b[-9] ^ 1]) + b[-8:]]
)
def test_a_damaged_checkpoint_is_reported_and_not_trusted(tmp_path, caplog, damage):
    checkpoint = stop_at(20, project_in(tmp_path))
    checkpoint.write_bytes(damage(checkpoint.read_bytes()))
    found = weight_files(build(project_in(tmp_path), RUN))
    assert "checkpoint.safetensors is damaged" in caplog.text
    assert checkpoint.with_suffix(".damaged").exists()
    assert found == weight_files(build(project_in(tmp_path / "fresh"), RUN))


def test_a_passing_read_error_stops_the_job_and_spares_the_checkpoint(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    stop_at(20, project_in(tmp_path))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "twa.system.tensors.safe_open", Mock(side_effect=OSError(5, "Input/output error"))
        )
        with pytest.raises(UserError, match="Input/output error"):
            build(project_in(tmp_path), RUN)
    build(project_in(tmp_path), RUN)
    assert "resuming after step 20" in caplog.text


def test_a_full_disk_spares_the_previous_checkpoint(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    project = project_in(tmp_path, EVERY_STEP)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.MonkeyPatch.context() as patch:
        # The kernel then cuts each write short, as it does on a full disk.
        at_step(patch, 8, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1])))
        try:
            with pytest.raises(UserError, match=rf"Cannot write .*{os.strerror(errno.EFBIG)}"):
                build(project, RUN)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    left = {file.name for file in (project.results / RUN).iterdir()}
    assert left == {"settings.json", "lineage.json", "history.csv", "checkpoint.safetensors"}
    found = weight_files(build(project_in(tmp_path), RUN))
    assert re.search("resuming after step [67] of 60", caplog.text)  # 7 may still be on its way.
    assert found == weight_files(build(project_in(tmp_path / "fresh"), RUN))
