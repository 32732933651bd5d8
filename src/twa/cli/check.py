"""Put an algorithm, model, dataset or strategy through the checks that the built-in ones pass.

It checks shapes, that one seed gives one result, that the target is not read, that a stopped
training resumes exactly, and that an easy task is learnt. It keeps no result.
"""

import argparse
import tempfile
from pathlib import Path
from typing import get_args

from twa.cli._project import add_config_arguments, overrides_from
from twa.errors import UserError
from twa.settings.base import Kind
from twa.settings.home import find_home

_SINGULAR = {
    "algorithms": "algorithm",
    "datasets": "dataset",
    "models": "model",
    "strategies": "strategy",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="+", metavar="NAME", help="as in the config, or a .py file")
    parser.add_argument(
        "--inputs",
        choices=get_args(Kind),
        help="those of the easy task (default: the first that the plug-in takes)",
    )
    add_config_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    # Imported late, since every job imports every verb.
    from twa.paper.checking.checks import run_checks
    from twa.paper.checking.scratch import Scratch
    from twa.paper.checking.subject import find_subjects

    layers = (*arguments.configfile, *overrides_from(arguments))
    failed = []
    for name in arguments.names:
        with tempfile.TemporaryDirectory(prefix="twa-check-") as folder:
            scratch = Scratch(find_home(), Path(folder), layers)
            for subject in find_subjects(name, scratch, arguments.inputs):
                print(f"The {_SINGULAR[subject.family]} {name}", flush=True)
                for check in run_checks(subject):
                    print(check.line, flush=True)
                    if not check.passed:
                        failed.append(name)
    if failed:
        raise UserError(f"A check failed for {', '.join(failed)}.")
