"""How a verb reads the config and the targets as Snakemake would."""

import argparse
import os
import sys
from pathlib import Path
from typing import Any

from twa.errors import UserError
from twa.paper.jobs.project import Project
from twa.settings.home import find_home
from twa.settings.yaml_files import parse_yaml


def add_config_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config",
        nargs="+",
        action="extend",
        default=[],
        metavar="KEY=VALUE",
        help="as Snakemake's",
    )
    parser.add_argument(
        "--configfile", nargs="+", action="extend", default=[], type=Path, help="as Snakemake's"
    )


def project_from(arguments: argparse.Namespace) -> Project:
    return Project(find_home(), *arguments.configfile, *overrides_from(arguments))


def overrides_from(arguments: argparse.Namespace) -> list[dict[str, Any]]:
    overrides: list[dict[str, Any]] = []
    for pair in arguments.config:
        key, equals, value = pair.partition("=")
        if not equals:
            raise UserError(f"--config takes KEY=VALUE, not '{pair}'. Put paths before it.")
        is_nested = value.lstrip().startswith(("{", "["))
        overrides.append({key: parse_yaml(value, f"--config {key}") if is_nested else value})
    return overrides


def under_results(project: Project, path: Path) -> Path:
    """The path relative to the results folder."""
    relative = Path(os.path.relpath(path.resolve(), project.results.resolve()))
    if ".." in relative.parts:
        raise UserError(f"{path} is not under the results folder, {project.results}.")
    return relative


def existing_folders(project: Project, paths: list[Path]) -> list[Path]:
    for path in paths:
        if not path.is_dir():
            raise UserError(f"{path} is not a folder.")
    return [under_results(project, path) for path in paths]


def snakemake_command(snakefile: Path, arguments: argparse.Namespace, *targets: str) -> list[str]:
    command = [sys.executable, "-m", "snakemake", *targets, f"--snakefile={snakefile}"]
    for flag in "config", "configfile":
        if values := getattr(arguments, flag):
            command += [f"--{flag}", *map(str, values)]
    return command
