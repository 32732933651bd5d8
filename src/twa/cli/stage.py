"""Run stages of one folder from its frozen settings, as the rules do."""

import argparse
from pathlib import Path

from twa.machine.imports import import_without_gc
from twa.planning.kinds import KINDS, folder_kind
from twa.planning.running import run_stages, run_turn
from twa.settings.specs import Runtime
from twa.storage.files import read_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    stages = sorted({"turn", *(stage for kind in KINDS.values() for stage in kind.stages)})
    parser.add_argument("stages", nargs="+", metavar="stage", choices=stages)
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
    )
    folder = read_json(arguments.settings).get("folder", "")
    import_without_gc(*folder_kind(folder).stages.values())
    if arguments.stages == ["turn"]:
        run_turn(arguments.settings, runtime)
    else:
        run_stages(arguments.stages, arguments.settings, runtime)
