"""A timm model with one narrow layer before the head, as EvoS (Xie et al. 2023) has on FMoW."""

from torch import nn

from twa.data.store import Shape
from twa.models import timm
from twa.models.base import Network
from twa.settings.base import Count
from twa.system.runtime import Runtime


class Settings(timm.Settings):
    width: Count = 256
    """Of that layer, which is linear, with BatchNorm and ReLU."""


def build(settings: Settings, shape: Shape, runtime: Runtime) -> Network:
    wide, width = timm.build(settings, shape, runtime), settings.width
    bottleneck = nn.Linear(wide.width, width), nn.BatchNorm1d(width), nn.ReLU()
    return Network(nn.Sequential(wide.features, *bottleneck), width, shape.classes)
