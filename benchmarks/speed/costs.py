"""Figures with no baseline: shares of a run, growth with size, and a GPU's pace."""

import re
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import torch
from cases import YEARBOOK, Bench
from helpers.support import build

from twa.averaging.dense import DenseMean
from twa.models.scoring import evaluating, score_each


def seconds(work):
    started = time.perf_counter()
    work()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - started


def parts_of_a_step(bench, steps, trainer, count):
    """Seconds of the update, of dense averaging, and of a step's share of validation."""

    def validate():
        eagerly = torch.compiler.set_stance("force_eager")
        with eagerly, trainer.precision.autocast(), evaluating(trainer.model):
            score_each(trainer.model, bench.setup.batch_loader, bench.setup.sources.validation)

    mean = DenseMean(trainer.model)
    works = (steps, count), (lambda: [mean.add() for _ in range(count)], count), (validate, 100)
    return [min(seconds(work) for _ in range(3)) / length for work, length in works]


def shares(folder, machine, selector_seconds, count=20):
    """Percentages of a whole Yearbook-shaped run, added up from its timed parts."""
    bench = Bench(folder, machine, YEARBOOK.sources, YEARBOOK.size)
    step, adding, validation = parts_of_a_step(bench, *bench.stepper(count), count)
    training = YEARBOOK.steps * (step + adding + validation)
    return {
        "selector_percent": 100 * selector_seconds / (training + selector_seconds),
        "dense_averaging_percent": 100 * YEARBOOK.steps * adding / training,
    }


def growth(folder, machine):
    """The cost of a training, of the same on ten times the data, and of ten times the steps."""
    found = {}
    for name, size, steps in ("base", 500, 100), ("data", 5000, 100), ("steps", 500, 1000):
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            found[name] = fresh.submit(_train, folder / name, machine, size, steps).result()
    return found


def _train(folder, machine, size, steps):
    recipe = {"training": {"steps": steps, "evaluate_every": 10}, "recording": {"zone": 50}}
    model = {"module": "drain-cnn", "widths": [4, 4, 4, 8], "blocks": 1, "features": 1024}
    bench = Bench(folder, machine, 4, size, (3, 32, 32), model, **recipe)
    seen = []

    def watch():
        # The rest of the resident memory is mapped files, which the system takes back at need.
        while True:
            seen.append(
                int(re.search(r"RssAnon:\s+(\d+)", Path("/proc/self/status").read_text())[1])
            )
            time.sleep(0.02)

    bench.stepper(1)[0]()  # The first optimiser imports much of torch.
    threading.Thread(target=watch, daemon=True).start()
    spent = seconds(lambda: build(bench.project, bench.run, machine.threads))
    return {"seconds": spent, "private_mb": max(seen) / 1024}


def clear10(folder, machine, depth, count=50, size=3000, smaller=5):
    """The pace of a ResNet with nine sources for 70 epochs, at a real run's precision."""
    found, model = {}, {"module": "resnet", "depth": depth}
    for name in "none", "cuda-graphs", "whole-step":
        training = {"batch": 72, "crop": 224, "flip": True, "precision": "auto", "compile": name}
        bench = Bench(folder, machine, 9, size // smaller, (3, 256, 256), model, training=training)
        steps, trainer = bench.stepper(count)
        first = seconds(steps)
        step, adding, validation = parts_of_a_step(bench, steps, trainer, count)
        rest = 70 * 9 * size * 0.8 / 72 * (step + adding + smaller * validation)
        found[f"compile: {name}"] = {"images_a_second": 72 / step, "minutes": (first + rest) / 60}
    return found
