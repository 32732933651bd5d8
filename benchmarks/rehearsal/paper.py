"""Build the whole paper from miniatures, through the test Slurm and on the simulated card.

It needs root, Slurm's programs and a CUDA build of torch. Run on the same folder, it carries on.
The accuracies mean nothing.
"""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from helpers import miniatures, simulated_card
from helpers.miniatures import weights
from helpers.slurm import cluster
from helpers.support import Clone

from twa.paper.jobs.catalogue import paper_outputs
from twa.paper.jobs.project import Project
from twa.settings.yaml_files import read_yaml

SETTINGS = Path(__file__).with_name("paper.yaml")
SNAKEMAKE = [
    *("snakemake", "--profile", "slurm"),
    "--jobs=3",  # The node claims more cores than the machine has.
    "--local-cores=2",
    "--retries=0",  # A failure is what a rehearsal is for.
    "--latency-wait=5",
    "--slurm-init-seconds-before-status-checks=1",
    "--seconds-between-status-checks=1",
    "--nolock",  # An interrupted rehearsal may leave a lock, but never a job.
]


def publish(folder):
    """Write every file that the paper downloads. It is done once, so that checksums hold."""
    if folder.exists():
        return
    unfinished = folder.with_suffix(".unfinished")
    shutil.rmtree(unfinished, ignore_errors=True)
    miniatures.clear(unfinished, "clear10", classes=3, train=2)
    miniatures.clear(unfinished, "clear100", classes=4, train=2)
    miniatures.yearbook(unfinished, size=4)
    miniatures.fmow(unfinished)
    miniatures.arxiv(unfinished)
    miniatures.huffpost(unfinished)
    miniatures.portraits(unfinished)
    miniatures.mnist(unfinished)
    weights.resnets(unfinished)
    weights.distilbert(unfinished)
    unfinished.rename(folder)


def fresh_copy(folder, *settings):
    """Today's checkout, beside the results and downloads of any earlier rehearsal."""
    for name in "src", "workflow", "envs":
        shutil.rmtree(folder / name, ignore_errors=True)
    for name in "profiles", "slurm":
        (folder / name).unlink(missing_ok=True)
    clone = Clone(folder, *settings)
    clone.environment["PYTHONPATH"] = simulated_card.python_path(clone.environment["PYTHONPATH"])
    clone.environment.pop("CUDA_VISIBLE_DEVICES", None)  # Slurm gives each job its card.
    return clone


def misplaced_trainings(project):
    """A sentence for each training that did not run in Slurm, or not where it asked to."""
    files = sorted(project.results.glob("runs/**/training.json"))
    faults, on_card = [], 0
    for file in files:
        folder = file.parent.relative_to(project.results).as_posix()
        facts = json.loads(file.read_text())
        is_on_card = facts["device"] == simulated_card.NAME
        on_card += is_on_card
        if not facts["slurm_job"]:
            faults.append(f"{folder} ran outside Slurm.")
        if project.job(folder).resources.gpus and not is_on_card:
            faults.append(f"{folder} asked for a GPU, and ran on {facts['device']}.")
    print(f"{on_card} of {len(files)} trainings ran on the simulated card.")
    return faults


def missing_outputs(project):
    """A sentence for each part of the paper that is not there."""
    faults, files = [], ["report.html", "numbers.tex"]
    for medium, suffix, count in ("tables", "tex", 13), ("figures", "pdf", 6):
        names = paper_outputs(project, medium, "paper")
        files += [f"{medium}/{name}.{suffix}" for name in names]
        if len(names) != count:
            faults.append(f"The paper has {count} {medium}, and the workflow {len(names)}.")
    return faults + [f"{f} is missing." for f in files if not (project.results / f).is_file()]


def rehearse(folder, words):
    """`words` go to Snakemake. Without any, the whole paper is built and checked."""
    publish(folder / "published")
    with miniatures.Server(folder / "published") as server:
        clone = fresh_copy(folder / "checkout", read_yaml(SETTINGS), server.config())
        command = [*SNAKEMAKE, *(words or ["paper"])]
        if subprocess.run(command, cwd=clone.folder, env=clone.environment).returncode:
            sys.exit("Snakemake failed. The same command carries on.")
    project = Project(clone.folder, working=clone.folder)
    faults = misplaced_trainings(project)
    if not words:
        faults += missing_outputs(project)
    if faults:
        sys.exit("\n".join(faults))
    built = "What was asked for is" if words else "All 13 tables, 6 figures and the report are"
    print(f"{built} in {project.results}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--in-cluster", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "words",
        nargs=argparse.REMAINDER,
        help="targets and flags of Snakemake, in place of `paper`",
    )
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    if arguments.in_cluster:
        rehearse(folder, arguments.words)
        return
    # The cluster has a loopback of its own, so the files must be served from inside it.
    with cluster() as inside:
        again = [sys.executable, Path(__file__).resolve(), "--in-cluster", folder, *arguments.words]
        sys.exit(subprocess.run([*inside, f"--wdns={Path.cwd()}", *again]).returncode)


if __name__ == "__main__":
    main()
