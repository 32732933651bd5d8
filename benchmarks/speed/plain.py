"""The baseline: what a competent user would write from the paper."""

import copy
import random
from itertools import chain, islice, product, repeat

import torch
import torchvision
from PIL import Image
from torch import nn
from torch.nn import functional as F
from torch.optim.swa_utils import AveragedModel
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms

from twa import Selector
from twa.training.valley import find_valley

IS_COMPILED = False


class Pictures(Dataset):
    """A dataset whose items are each a file or an array, a time and a label."""

    def __init__(self, items, *steps):
        self.items, self.transform = items, transforms.Compose([*steps, transforms.ToTensor()])

    def __len__(self):
        return len(self.items)

    def __getitem__(self, index):
        source, time, label = self.items[index]
        image = Image.open(source) if isinstance(source, str) else Image.fromarray(source)
        return self.transform(image), time, label


def augmented(items, batch, workers):
    steps = transforms.Resize(256), transforms.RandomCrop(224), transforms.RandomHorizontalFlip()
    data = Pictures(items, *steps)
    return DataLoader(data, batch, shuffle=True, num_workers=workers, persistent_workers=True)


def resnet18(device):
    model = torchvision.models.resnet18(num_classes=2)
    model.conv1 = nn.Conv2d(1, 64, 7, 2, 3, bias=False)
    if IS_COMPILED:
        model.compile()
    return model.to(device)


def batches(items, size, device, steps=None):
    """The batches of one pass in order, or of so many shuffled steps."""
    loader = DataLoader(Pictures(items), size, shuffle=bool(steps), drop_last=bool(steps))
    for batch in islice(chain.from_iterable(repeat(loader)), steps or len(loader)):
        yield [part.to(device) for part in batch]


def step(model, optimizer, x, y):
    optimizer.zero_grad()
    F.cross_entropy(model(x), y).backward()
    optimizer.step()


@torch.no_grad()
def evaluate(model, data):
    outputs = [(model.eval()(x), y) for x, _, y in data]
    logits, labels = (torch.cat(each) for each in zip(*outputs, strict=True))
    return F.cross_entropy(logits, labels).item(), (
        logits.argmax(1) == labels
    ).float().mean().item()


def fit_selector(snapshots, training, steps, device):
    """Algorithm 2 as printed: every snapshot runs on every batch."""
    selector = Selector(len(snapshots)).to(device)
    optimizer = torch.optim.Adam(selector.parameters(), 3e-3)
    for x, times, y in batches(training, 32, device, steps):
        with torch.no_grad():
            logits = torch.stack([snapshot.eval()(x) for snapshot in snapshots], dim=1)
        optimizer.zero_grad()
        F.cross_entropy((selector(times)[..., None] * logits).sum(1), y).backward()
        optimizer.step()
    return selector


@torch.no_grad()
def mixed(models, shares):
    result, states = copy.deepcopy(models[0]), [model.state_dict() for model in models]
    for key, value in result.state_dict().items():
        if value.is_floating_point():
            value.copy_(sum(share * s[key] for share, s in zip(shares, states, strict=True)))
    return result


def run(training, held_out, targets, steps, zone, selector_steps, device):
    """One training, and the accuracy of ERM, SWAD and TWA on each target."""
    model = resnet18(device)
    optimizer = torch.optim.Adam(model.parameters(), 1e-4)
    sampled = random.sample(range(steps - zone, steps), 10)
    snapshots, segments, losses, best = [], [], [], (-1, None)
    for done, (x, _, y) in enumerate(batches(training, 32, device, steps)):
        step(model.train(), optimizer, x, y)
        if len(segments) == len(losses):
            segments.append(AveragedModel(model))
        segments[-1].update_parameters(model)
        if done in sampled:
            snapshots.append(copy.deepcopy(model))
        if done % 100 == 0 or done == steps - 1:
            loss, accuracy = evaluate(model, batches(held_out, 256, device))
            losses.append(loss)
            if accuracy > best[0]:
                best = accuracy, copy.deepcopy(model)

    valley = find_valley(losses, 3, 6, 0.3).last(-(-zone // 100))
    swad = mixed([segments[k].module for k in valley], [1 / len(valley)] * len(valley))
    selector = fit_selector(snapshots, training, selector_steps, device)
    return [
        evaluate(each, batches(items, 256, device))[1]
        for items in targets
        for each in (best[1], swad, mixed(snapshots, selector(items[0][1])[0].tolist()))
    ]


@torch.no_grad()
def flatness(model, items, trials, radii, device):
    """The flatness measurement, in which a trial is one random step of one radius."""
    losses = []
    for radius, _ in product(radii, range(trials)):
        moved = copy.deepcopy(model)
        centre = nn.utils.parameters_to_vector(moved.parameters())
        direction = F.normalize(torch.randn_like(centre), dim=0)
        nn.utils.vector_to_parameters(centre + radius * direction, moved.parameters())
        losses.append(evaluate(moved, batches(items, 256, device))[0])
    return losses
