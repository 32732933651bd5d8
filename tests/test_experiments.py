"""The scripts with which the docs explain a result must find the accuracy that it has."""

import re
import runpy

import pytest
from helpers.support import HOME, everywhere, metrics, project_in

SCRIPTS = HOME / "benchmarks/experiments"
RUN = "runs/rgaussian/linear/3/erm/seed0"
SHORT = everywhere(
    training={"steps": 60, "lr": 0.1}, recording={"zone": 40}, selector={"steps": 20}
)


@pytest.mark.parametrize(
    ("script", "strategy", "pattern"),
    [
        ("threshold.py", "uniform", r"accuracy +([\d.]+)"),
        ("refit_head.py", "best", r": ([\d.]+)%"),
        ("each_snapshot.py", "twa", r"The mix: target ([\d.]+)"),
        ("time_effect.py", "last", r"target (\d+\.\d)"),
    ],
)
def test_a_script_opens_a_result(tmp_path, monkeypatch, capsys, script, strategy, pattern):
    project = project_in(tmp_path, SHORT)
    accuracy = metrics(project, f"{RUN}/{strategy}")["accuracy"]
    monkeypatch.syspath_prepend(SCRIPTS)
    monkeypatch.setattr("sys.argv", [script, str(project.results / RUN / strategy)])
    runpy.run_path(str(SCRIPTS / script))
    printed = re.search(pattern, capsys.readouterr().out)[1]
    assert float(printed) == pytest.approx(accuracy, abs=0.051)
