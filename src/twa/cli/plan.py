"""Say what building some targets would take, and start nothing."""

import argparse

from twa.cli._pending import pending_jobs
from twa.cli._project import add_config_arguments, project_from
from twa.paper.estimate.summary import cost_estimate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs="*", help="as Snakemake's: paths, tables, figures, paper")
    add_config_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    project = project_from(arguments)
    print(cost_estimate(project, pending_jobs(project, arguments)))
