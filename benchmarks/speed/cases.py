"""The timed cases. Each returns two functions: the baseline's work and the project's."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import plain
import torch
from helpers.support import build, project_in, runtime_of
from PIL import Image
from torch.nn import functional as F

from twa.averaging.weights import snapshot
from twa.data.store import Store
from twa.paper.flatness.perturbation import loss_changes, random_direction
from twa.strategies.selecting import selector_for
from twa.training.loop import Loop
from twa.training.setup import Setup

YEARBOOK = SimpleNamespace(sources=40, size=350, steps=7000, zone=1000, selector=1000)
"""About those of the split 1970-2013: 20 epochs in batches of 32."""


class Bench:
    """A run on noise, with the same samples ready for the baseline."""

    def __init__(self, folder, machine, sources, size, sample=(1, 32, 32), model=None, **recipe):
        dataset = {"count": sources + 2, "size": size, "sample": sample}
        training = {"steps": 100, "batch": 32, "lr": 1e-4, "precision": "float32"}
        training["compile"] = machine.compile
        recipe["training"] = training | recipe.get("training", {})
        config = {
            "device": machine.device,
            "datasets": {"noise": {"module": str(Path(__file__).with_name("noise.py")), **dataset}},
            "models": {"net": model or {"module": "resnet"}},
            "recipes": {"noise": {"when": {"dataset": "noise"}, **recipe}},
        }
        self.project = project_in(folder, config)
        self.runtime = runtime_of(self.project, machine.threads)
        self.run = f"runs/noise/net/{sources + 1}-{sources + 2}/erm/seed0"
        self.store = Store(build(self.project, "data/noise"))
        self.setup = Setup(self.project.job(self.run).spec, self.runtime)
        self.device = self.setup.device

    def items(self, *pools):
        rows = np.concatenate(pools)
        times = self.store.domain_of(rows) / (len(self.setup.sources) - 1)
        columns = self.store.arrays(rows)[:, 0], times.tolist(), self.store.labels[rows].tolist()
        return list(zip(*columns, strict=True))

    def stepper(self, count):
        """A function that trains for `count` steps, and the trainer."""
        trainer = self.setup.new_algorithm()
        loop, (phase,) = Loop(trainer, None, self.setup, None), trainer.phases()
        step = loop.stepper(0, phase, trainer.optimizers(phase))
        return lambda: [step(k) for k in range(count)], trainer


def step(folder, machine, count=15):
    bench = Bench(folder, machine, YEARBOOK.sources, 14)
    model = plain.resnet18(bench.device)
    optimizer = torch.optim.Adam(model.parameters(), 1e-4)
    data = list(plain.batches(bench.items(*bench.setup.sources.training), 32, bench.device, count))

    def theirs():
        for x, _, y in data:
            plain.step(model, optimizer, x, y)

    return theirs, bench.stepper(count)[0]


SELECTOR_SAMPLE = 40
"""The baseline's steps all cost the same, so it is timed on one in so many of them."""


def selector(folder, machine):
    bench = Bench(
        folder, machine, YEARBOOK.sources, YEARBOOK.size, selector={"steps": YEARBOOK.selector}
    )
    training = bench.items(*bench.setup.sources.training)
    models = [plain.resnet18(bench.device) for _ in range(10)]
    model = bench.setup.new_algorithm().model
    trained = SimpleNamespace(
        spec=bench.project.job(f"{bench.run}/twa").spec,
        setup=bench.setup,
        scratch_model=model,
        weights=lambda _: snapshot(model),
    )
    steps = YEARBOOK.selector // SELECTOR_SAMPLE
    return (
        lambda: plain.fit_selector(models, training, steps, bench.device),
        lambda: selector_for(trained, range(10)),
    )


def input(folder, machine, count=576, batch=72):
    """The case of reading images. The project's are 256 pixels wide, and were decoded once."""
    crops = {"crop": 224, "flip": True}
    bench = Bench(folder, machine, 2, count // 2, (3, 256, 256), training=crops)
    random, items = np.random.default_rng(0), []
    for k in range(count):
        # Enlarged noise compresses about as a photo does.
        photo = Image.fromarray(random.integers(0, 256, (48, 64, 3), np.uint8)).resize((500, 375))
        photo.save(folder / f"{k}.jpg", quality=90)
        items.append((str(folder / f"{k}.jpg"), 0, 0))
    loader = plain.augmented(items, batch, machine.threads)
    bench.setup.batch_loader.prepare_for_training()

    def theirs():
        for x, _, _ in loader:
            x.to(bench.device)

    def ours():
        for rows in random.permutation(count).reshape(-1, batch):
            bench.setup.batch_loader.batch(rows, 1, random)

    return theirs, ours


def flatness(folder, machine, trials=2, radii=range(0, 65, 5)):
    bench = Bench(folder, machine, 2, 256)
    rows, items = bench.store.rows(0), []
    for k, (pixels, time, label) in enumerate(bench.items(rows)):
        Image.fromarray(pixels).save(folder / f"{k}.png")
        items.append((str(folder / f"{k}.png"), time, label))
    reference, model = plain.resnet18(bench.device), bench.setup.new_algorithm().model

    def losses(moved, batch):
        return F.cross_entropy(moved(batch.x), batch.y, reduction="none")

    def ours():
        directions = [random_direction(model, 0, trial) for trial in range(trials)]
        loss_changes(model, bench.setup.batch_loader.sweep(rows), losses, directions, radii)

    return lambda: plain.flatness(reference, items, trials, radii, bench.device), ours


def run(folder, machine):
    lengths = YEARBOOK.size, YEARBOOK.steps, YEARBOOK.zone, YEARBOOK.selector
    size, steps, zone, selector_steps = (length // machine.shortening for length in lengths)
    recipe = {
        "training": {"steps": steps},
        "recording": {"zone": zone},
        "selector": {"steps": selector_steps},
    }
    bench = Bench(folder, machine, YEARBOOK.sources, size, **recipe)
    sources = bench.setup.sources
    training, held_out = bench.items(*sources.training), bench.items(*sources.validation)
    targets = [bench.items(bench.store.rows(len(sources) + k)) for k in range(2)]

    def ours():
        for part in "", "/best", "/swad", "/twa":
            build(bench.project, bench.run + part, machine.threads)

    def theirs():
        plain.run(training, held_out, targets, steps, zone, selector_steps, bench.device)

    return theirs, ours
