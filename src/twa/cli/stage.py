"""Run the stage of one folder from its frozen settings, as the rules do."""

import argparse
from pathlib import Path

from twa.errors import UserError
from twa.paper.jobs.kinds import KINDS, folder_kind
from twa.paper.rules.plans import read_plan
from twa.paper.rules.running import run_stage
from twa.system.files import read_json
from twa.system.imports import import_without_gc
from twa.system.logs import stage_log
from twa.system.runtime import Runtime


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("stage", choices=list({kind.stage: None for kind in KINDS.values()}))
    parser.add_argument("settings", type=Path, help="the settings.json that `twa freeze` wrote")
    parser.add_argument("--downloads", type=Path, default=Runtime.downloads)
    parser.add_argument("--mirror", action="append", default=[], metavar="SOURCE=URL")
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default=Runtime.device)
    parser.add_argument("--gpus", type=int, default=1, help="0 keeps the job on the CPU")
    parser.add_argument("--threads", type=int, default=Runtime.threads)
    parser.add_argument("--checkpoint-minutes", type=float, default=Runtime.checkpoint_minutes)


def run(arguments: argparse.Namespace) -> None:
    mirrors: dict[str, list[str]] = {}
    for pair in arguments.mirror:
        source, _, address = pair.partition("=")
        mirrors.setdefault(source, []).append(address)
    runtime = Runtime(
        results=Path(),
        downloads=arguments.downloads,
        device=arguments.device if arguments.gpus else "cpu",
        threads=arguments.threads,
        checkpoint_minutes=arguments.checkpoint_minutes,
        mirrors=mirrors,
        recordings=read_plan(arguments.settings).recordings,
    )
    folder = read_json(arguments.settings).get("folder", "")
    kind = folder_kind(folder)
    if arguments.stage != kind.stage:
        raise UserError(f"The stage of {folder} is '{kind.stage}', not '{arguments.stage}'.")
    with stage_log(arguments.settings.parent, kind.stage, folder):
        import_without_gc(kind.module)
        run_stage(arguments.settings, runtime)
