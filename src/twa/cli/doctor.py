"""Check this site before a long run, and give each problem with its remedy."""

import argparse
import shutil
from collections.abc import Iterator
from functools import partial

from twa.cli._pending import pending_jobs
from twa.cli._project import add_config_arguments, project_from, snakemake_command
from twa.errors import UserError
from twa.paper.estimate.pending import SENT_TO_CLUSTER, due_jobs, slurm_requests
from twa.paper.slurm.check import Check
from twa.settings.home import packaged_home


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs="*", help="as Snakemake's: paths, tables, figures, paper")
    parser.add_argument("--profile", help="send one short job with this profile, such as slurm")
    add_config_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    problems = 0
    for check in _checks(arguments):
        if not check.passed:
            problems += 1
        print(check.line, flush=True)
    if problems:
        raise UserError(f"{problems} of these checks failed.")


def _checks(arguments: argparse.Namespace) -> Iterator[Check]:
    from twa.paper.slurm import doctor  # Late, since every job imports every verb.

    project = project_from(arguments)
    pending = pending_jobs(project, arguments)
    yield Check(True, f"The config is valid, and {sum(map(len, pending.values()))} jobs are due.")
    jobs, resources = due_jobs(project, pending, *SENT_TO_CLUSTER), slurm_requests(project, pending)
    slurm = project.config.slurm
    uses_slurm = bool(shutil.which("sbatch") or slurm.model_fields_set)
    yield from doctor.check_files(project, pending, uses_slurm)
    yield from doctor.check_extras(jobs)

    requests = list(doctor.check_requests(slurm, resources)) if uses_slurm else []
    yield from requests
    if not arguments.profile:
        yield doctor.check_this_machine(project)
    elif all(check.passed for check in requests):
        command = partial(snakemake_command, packaged_home() / "workflow/probe.smk", arguments)
        yield from doctor.check_compute_node(project, command, arguments.profile)
