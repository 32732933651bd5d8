"""Write a result folder's settings.json, for running its stages without Snakemake."""

import argparse
from pathlib import Path

from twa.cli._project import add_config_arguments, project_from, under_results
from twa.paper.staleness.frozen import freeze


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="such as results/data/quickstart")
    add_config_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    project = project_from(arguments)
    print(freeze(project, under_results(project, arguments.folder).as_posix()))
