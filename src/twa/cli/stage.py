"""Run one stage from its frozen settings, as the rules do."""

import argparse
import gc
from importlib import import_module
from pathlib import Path

from twa.files import read_json
from twa.logs import logging_to
from twa.planning.frozen import run_stage
from twa.planning.project import planner_for, planners
from twa.settings.specs import Site


def add_arguments(parser: argparse.ArgumentParser) -> None:
    stages = sorted({stage for planner in planners() for stage in planner.STAGES})
    parser.add_argument("stage", choices=stages)
    parser.add_argument("settings", type=Path, help="the settings.json that `twa freeze` wrote")
    parser.add_argument("--downloads", type=Path, default=Site.downloads)
    parser.add_argument("--mirror", action="append", default=[], metavar="SOURCE=URL")
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default=Site.device)
    parser.add_argument("--gpus", type=int, default=1, help="0 keeps the job on the CPU")
    parser.add_argument("--threads", type=int, default=Site.threads)
    parser.add_argument("--checkpoint-minutes", type=float, default=Site.checkpoint_minutes)


def run(arguments: argparse.Namespace) -> None:
    mirrors: dict[str, list[str]] = {}
    for source, _, address in (pair.partition("=") for pair in arguments.mirror):
        mirrors.setdefault(source, []).append(address)
    site = Site(
        results=Path(),
        downloads=arguments.downloads,
        device=arguments.device if arguments.gpus else "cpu",
        threads=arguments.threads,
        checkpoint_minutes=arguments.checkpoint_minutes,
        mirrors=mirrors,
    )
    folder = read_json(arguments.settings).get("folder", "")
    label = f"{arguments.stage} {folder.replace('runs/', '', 1)}"
    with logging_to(arguments.settings.with_name(f"{arguments.stage}.log"), label):
        _import_quickly(planner_for(folder)[0].STAGES.get(arguments.stage, "twa"))
        run_stage(arguments.stage, arguments.settings, site)
    gc.freeze()


def _import_quickly(module: str) -> None:
    """Collecting among torch's million lasting objects takes a third of a small job's time."""
    gc.disable()
    try:
        import_module(module)
    finally:
        gc.freeze()
        gc.enable()
