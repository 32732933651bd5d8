"""Running the packaged workflow in a fit's own working folder."""

import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import yaml

from twa.errors import UserError
from twa.files import write_text
from twa.own.plan import Plan
from twa.planning.project import packaged_home


@dataclass(frozen=True)
class Machine:
    profile: str | None = None
    cores: int | None = None


def run_workflow(plan: Plan, work: Path, machine: Machine) -> None:
    text = yaml.safe_dump(plan.config, sort_keys=False)
    write_text(work / "config.local.yaml", f"# Written anew by each twa fit.\n{text}")
    profiles = packaged_home() / "workflow/profiles"
    command = [sys.executable, "-P", "-m", "snakemake"]
    command += [f"results/{plan.holdout.folder}/summary.csv"]
    command += [f"results/{plan.final.folder}/mixture.safetensors"]
    command += ["--snakefile", str(packaged_home() / "Snakefile")]
    # The fit holds a lock of its own, which unlike Snakemake's does not outlive a crash.
    command += ["--workflow-profile", str(profiles / "default"), "--nolock"]
    if machine.profile:
        places = (Path(machine.profile), profiles / machine.profile)
        found = (str(place.absolute()) for place in places if any(place.glob("config*.yaml")))
        command += ["--profile", next(found, machine.profile)]
    if machine.cores:
        command += ["--cores", str(machine.cores)]
    if _finished(command, work) != 0:
        raise UserError(
            f"The workflow stopped, for the reason above. Its logs are in {work}. "
            "The same command carries on from where it was."
        )


def _finished(command: list[str], work: Path) -> int:
    # In another folder, a relative PYTHONPATH would find another twa or none.
    paths = [
        str(Path(path).absolute()) for path in os.getenv("PYTHONPATH", "").split(os.pathsep) if path
    ]
    environment = os.environ | ({"PYTHONPATH": os.pathsep.join(paths)} if paths else {})
    with subprocess.Popen(command, cwd=work, env=environment, stdout=subprocess.DEVNULL) as process:
        before = signal.signal(signal.SIGTERM, lambda *_: process.terminate())
        try:
            return process.wait()
        except KeyboardInterrupt:
            process.wait()  # It had the same signal, and its jobs are saving their state.
            raise
        finally:
            signal.signal(signal.SIGTERM, before)
