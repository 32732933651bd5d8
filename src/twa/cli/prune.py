"""Free disk by dropping the snapshots and experts of finished trainings.

Results stay up to date, and so do the last and best weights. A strategy or analysis that needs
the dropped weights later has to train again.
"""

import argparse
from pathlib import Path

from twa.cli._project import add_config_arguments, existing_folders, project_from
from twa.paper.estimate.disk import spelled_bytes
from twa.paper.staleness.pruning import prunable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folders", nargs="+", type=Path, help="such as results/runs/clear10")
    parser.add_argument("-n", "--dry-run", action="store_true", help="only list them")
    add_config_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    project = project_from(arguments)
    found = prunable(project, existing_folders(project, arguments.folders))
    for each in found:
        if each.awaited_by:
            print(f"Left {project.results / each.folder}: {each.awaited_by[0]} is not finished.")
    dropped = [each for each in found if not each.awaited_by]
    size = sum(file.stat().st_size for each in dropped for file in each.files)
    if dropped:
        print("A new or changed strategy or analysis on these will need them trained again:")
    for each in dropped:
        print(f"  {project.results / each.folder}")
        if not arguments.dry_run:
            for file in each.files:
                file.unlink()
    print(f"{'Would free' if arguments.dry_run else 'Freed'} {spelled_bytes(size)}.")
