"""Fetch and check the files of datasets or pretrained models, and change no result."""

import argparse
import logging

from twa.cli._project import add_config_arguments, project_from
from twa.errors import UserError, suggest
from twa.settings.sections import Resources
from twa.settings.specs import FetchSpec
from twa.system.layout import DOWNLOAD, PRETRAINED


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="+", metavar="NAME", help="such as clear10 or resnet50-cb0")
    add_config_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from twa.data.downloads.fetch import obtain_all  # Late, since every job imports every verb.

    project = project_from(arguments)
    config = project.config
    folders = {name: PRETRAINED.format(model=name) for name in config.models}
    folders |= {name: DOWNLOAD.format(dataset=name) for name in config.datasets}
    for name in arguments.names:
        if name not in folders:
            raise UserError(f"'{name}' is no dataset or model. {suggest(name, folders)}")

    logging.basicConfig(format="%(message)s")
    logging.getLogger("twa").setLevel(logging.INFO)
    runtime = project.runtime(Resources(), cores=1)
    failures = []
    for name in arguments.names:
        spec = project.job(folders[name]).spec
        assert isinstance(spec, FetchSpec)
        try:
            files = [str(runtime.downloads / found.path) for found in obtain_all(spec, runtime)]
            print("\n".join(files) or f"{name} needs no download.")
        except UserError as error:
            failures.append(str(error))
    if failures:
        raise UserError("\n\n".join(failures))
