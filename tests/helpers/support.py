"""Building results in this process, or through Snakemake, in a test's own folder."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import yaml

from twa.paper.jobs.project import Project
from twa.paper.rules.running import run_stage
from twa.paper.staleness.frozen import freeze
from twa.settings.yaml_files import layered
from twa.system import layout
from twa.system.runtime import Runtime

HOME = Path(__file__).parents[2]
FORMATS, PLUGINS = HOME / "tests/formats", HOME / "tests/plugins"

TINY = {
    "device": "cpu",
    "seeds": 1,
    "datasets": {"blobs": {"module": str(PLUGINS / "blobs.py")}},
    "models": {"tiny": {"module": "cnn", "widths": [8, 16]}},
    "recipes": {
        "tiny": {
            "when": {"dataset": "blobs"},
            "training": {"steps": 60, "batch": 32, "lr": 0.01, "evaluate_every": 5},
            "recording": {"zone": 20, "snapshots": 4},
            "selector": {"steps": 20},
            "experts": {"every": {"steps": 5}},
            "methods": ["erm/last", "erm/twa"],
        }
    },
}
RUN = "runs/blobs/tiny/5/erm/seed0"


def everywhere(**sections):
    """Config that changes these sections for every run."""
    return {"recipes": {"everywhere": sections}}


def project_in(folder, *overrides, home=HOME):
    places = {"results": str(folder / "results"), "downloads": str(folder / "downloads")}
    return Project(home, places, TINY, *overrides)


def runtime_of(project, threads=1):
    config = project.config
    return Runtime(
        project.results,
        Path(config.downloads),
        config.device,
        threads=threads,
        checkpoint_minutes=config.checkpoint_minutes,
        mirrors=config.mirrors,
    )


def build(project, folder, threads=1):
    """Run a folder's stage, after its own fit and those of missing inputs. Returns the folder."""
    if f"{folder}/fit" in project.job(folder).upstream:
        build(project, f"{folder}/fit", threads)
    for needed in project.job(folder).inputs:
        if not (project.results / needed).exists():
            build(project, layout.folder_of(needed), threads)
    settings = freeze(project, folder)
    run_stage(settings, runtime_of(project, threads))
    return settings.parent


def metrics(project, folder):
    return json.loads((build(project, folder) / "metrics.json").read_text())


def weight_files(folder):
    """The bytes of every weights file below a folder."""
    files = {str(f.relative_to(folder)): f.read_bytes() for f in folder.rglob("*.safetensors")}
    assert files
    return files


def assert_same_weights(first, second):
    assert list(first) == list(second)
    for key in first:
        assert torch.equal(first[key], second[key]), key


def need(program):
    """The program's path. Without it the test skips, or under CI fails."""
    if found := shutil.which(program):
        return found
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")


def assert_compiles(*tables):
    """Compile .tex tables in a document that has only the packages they ask for."""
    folder = tables[0].parent
    body = "\\clearpage\n".join(table.read_text() for table in tables)
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (folder / "document.tex").write_text(f"{preamble}\n{body}\\end{{document}}\n")
    command = [need("pdflatex"), "-halt-on-error", "-interaction=nonstopmode", "document.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]


class Clone:
    """A copy of the checkout, with its own source, to run commands in as a user would."""

    def __init__(self, folder, *overrides):
        self.folder = folder
        for name in ("src", "workflow", "envs"):
            ignored = shutil.ignore_patterns("__pycache__")
            shutil.copytree(HOME / name, folder / name, ignore=ignored)
        for name in ("Snakefile", "config.yaml", "profiles", "slurm"):
            if (HOME / name).exists():
                shutil.copy(HOME / name, folder / name, follow_symlinks=False)
        searched = [str(folder / "src"), os.environ.get("PYTHONPATH")]  # The simulated card's.
        self.environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(filter(None, searched)),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        }
        self.configure(*overrides)

    def configure(self, *overrides):
        text = yaml.safe_dump(layered(*overrides), sort_keys=False)
        (self.folder / "config.local.yaml").write_text(text)

    def stand_in(self, program, script):
        """Put a shell script on the PATH under a program's name."""
        file = self.folder / "bin" / program
        file.parent.mkdir(exist_ok=True)
        file.write_text(f"#!/bin/sh\n{script}\n")
        file.chmod(0o755)
        self.environment["PATH"] = f"{file.parent}{os.pathsep}{self.environment['PATH']}"

    def run(self, *words, succeeds=True):
        """Everything that the command printed."""
        done = subprocess.run(
            words,
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=1500,
        )
        assert (done.returncode == 0) == succeeds, done.stdout[-6000:]
        return done.stdout

    def pending(self, *words):
        """How many jobs of each rule a dry run lists."""
        output = self.run("snakemake", "-n", *words)
        if "Job stats:" not in output:
            assert "Nothing to be done" in output
            return {}
        table = output.split("Job stats:")[1].split("\ntotal")[0].strip().splitlines()[2:]
        return {line.split()[0]: int(line.split()[1]) for line in table}
