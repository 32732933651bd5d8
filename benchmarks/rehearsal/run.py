"""Take an archive of CLEAR-10's size through every stage, and measure each against its request.

The photos are generated. The archive, the store, the network and the batch are of full size.
"""

import argparse
import io
import json
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
import psutil
from PIL import Image
from tabulate import tabulate

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from helpers.miniatures import placed
from helpers.miniatures.publishers import CLEAR_CLASSES

from twa.paper.estimate.summary import disk_needs
from twa.paper.jobs.kinds import folder_kind
from twa.paper.jobs.project import Project
from twa.paper.staleness.frozen import freeze
from twa.system.gpus import given_gpus
from twa.system.layout import folder_of, outputs_of

HALVES = {"train-image-only": ("train_image_only", 300), "test": ("test", 50)}
"""Each archive's top folder, and its photos of each class in each bucket."""
SNAKEMAKE_GB = 1
"""Two Snakemake processes surround a stage under Slurm, each with about half of this."""


def photo(label, random):
    """About 30 kB at 500 pixels, as CLEAR's are. The class shows in the colour."""
    colour = 128 + 60 * np.cos(label + 2 * np.arange(3))
    coarse = random.normal(colour, 32, (44, 58, 3)).clip(0, 255).astype(np.uint8)
    size = [(500, 375), (375, 500), (500, 333)][random.integers(3)]
    Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC).save(
        file := io.BytesIO(), "JPEG"
    )
    return file.getvalue()


def write_archives(folder):
    random, names = np.random.default_rng(0), ["BACKGROUND", *CLEAR_CLASSES]
    pool = {name: [photo(label, random) for _ in range(40)] for label, name in enumerate(names)}
    folder.mkdir(parents=True)
    for part, (top, count) in HALVES.items():
        with zipfile.ZipFile(folder / f"clear10-{part}.zip", "w") as archive:
            index = {
                str(bucket): {name: f"labeled_metadata/{bucket}/{name}.json" for name in names}
                for bucket in range(1, 11)
            }
            archive.writestr(f"{top}/class_names.txt", "\n".join(names))
            archive.writestr(f"{top}/labeled_metadata.json", json.dumps(index))
            for bucket, name in ((bucket, name) for bucket in index for name in names):
                paths = [f"labeled_images/{bucket}/{name}/{k}.jpg" for k in range(count)]
                records = {k: {"IMG_PATH": path} for k, path in enumerate(paths)}
                archive.writestr(f"{top}/{index[bucket][name]}", json.dumps(records))
                for path in paths:
                    archive.writestr(f"{top}/{path}", pool[name][random.integers(40)])


def measured(command):
    """Seconds, and the peaks of private memory and of all memory, which includes mapped files."""
    started, private, resident = time.monotonic(), 0, 0
    process = psutil.Popen(command)
    while process.poll() is None:
        memory = process.memory_info()
        private, resident = max(private, memory.rss - memory.shared), max(resident, memory.rss)
        time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.monotonic() - started, private, resident


def rehearse(project, real, folder, rows):
    """`real` is the project with CLEAR's own loader, whose requests the stages must fit into."""
    job = project.job(folder)
    for needed in job.inputs:
        if not (project.results / needed).exists():
            rehearse(project, real, folder_of(needed), rows)
    settings, kind = freeze(project, folder), folder_kind(folder)
    threads = min(job.resources.threads, psutil.cpu_count())
    command = [sys.executable, "-m", "twa", "stage", kind.stage, settings, f"--threads={threads}"]
    seconds, private, resident = measured([*command, f"--downloads={project.config.downloads}"])
    asked = project.config.slurm.request(real.job(folder).resources)
    outputs = [project.results / file for file in outputs_of(folder)]
    written = sum(file.stat().st_size for file in outputs if file.exists())
    planned = sum(need.sizes["results"] for need in disk_needs(project, {kind.rule: [folder]}))
    rows.append(
        {
            "Stage": kind.stage,
            "Minutes": seconds / 60,
            "of": asked.runtime,
            "Private GB": private / 1e9,
            "With mapped files": resident / 1e9,
            "of GB": asked.mem_mb / 1e3,
            "GB written": written / 1e9,
            "Planned": planned / 1e9,
        }
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder, with 10 GB free")
    parser.add_argument("--model", default="resnet18", choices=["resnet18", "resnet50"])
    arguments = parser.parse_args()
    downloads = arguments.folder / "downloads"
    if not downloads.exists():
        write_archives(downloads / "clear10")
    short = {"training": {"steps": 1500}}
    if not given_gpus():  # Two cores would need half a day for the passes over all sources.
        short = {
            "training": {"steps": 10, "validation": 0.005},
            "recording": {"zone": 10},
            "selector": {"steps": 4},
        }
    config = {
        "results": str(arguments.folder / "results"),
        "seeds": 1,
        "only_models": [arguments.model],
        "only_methods": ["erm/twa"],
        "only_splits": ["10"],
        "recipes": {"rehearsal": short},
    }
    generated = {"datasets": {"clear10": {"module": str(Path(__file__).with_name("generated.py"))}}}
    home = Path(__file__).parents[2]
    project = Project(home, config | generated, placed(downloads))
    real = Project(home, config, placed(downloads))
    rows = []
    rehearse(project, real, "tables/jobs/clear10", rows)
    print((project.results / "tables/clear10.md").read_text())
    print(tabulate(rows, "keys", "pipe", floatfmt=".2f"))
    if any(
        row["Minutes"] > row["of"] or row["Private GB"] + SNAKEMAKE_GB > row["of GB"]
        for row in rows
    ):
        sys.exit("A stage took more than its job asks for.")


if __name__ == "__main__":
    main()
