"""Keep finished results across a change of code that cannot have changed them.

Results whose settings changed as well stay out of date. Each result that is kept records the
reason, and the code that really made it, in its provenance.
"""

import argparse
from pathlib import Path

from twa.cli._project import add_config_arguments, existing_folders, project_from
from twa.paper.staleness.frozen import changes_since_frozen
from twa.paper.staleness.keeping import add_records_of_fits, keep, keepable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folders", nargs="+", type=Path, help="such as results, or one split's")
    parser.add_argument("--reason", required=True, help="why the results are still right")
    parser.add_argument("-n", "--dry-run", action="store_true", help="only list them")
    add_config_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    project = project_from(arguments)
    named = existing_folders(project, arguments.folders)
    if not arguments.dry_run:
        add_records_of_fits(project)
    folders = keepable(project, named)
    for folder in folders:
        print(f"{project.results / folder}: {'; '.join(changes_since_frozen(project, folder))}")
        if not arguments.dry_run:
            keep(project, folder, arguments.reason)
    print(f"{'Would keep' if arguments.dry_run else 'Kept'} {len(folders)} folders.")
