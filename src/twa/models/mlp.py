"""A multilayer perceptron on feature rows. With no hidden layers it is one linear layer."""

from torch import nn

from twa.data.store import Shape
from twa.models.base import Network, perceptron
from twa.settings.base import Count, ModelSettings
from twa.system.runtime import Runtime


class Settings(ModelSettings):
    reads = ("features",)
    hidden: tuple[Count, ...] = (128, 128)


def build(settings: Settings, shape: Shape, runtime: Runtime) -> Network:
    widths = [shape.sample[0], *settings.hidden]
    features = perceptron(widths).append(nn.ReLU()) if settings.hidden else nn.Identity()
    return Network(features, widths[-1], shape.classes)
