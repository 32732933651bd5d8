"""DistilBERT (Sanh et al., 2019) with Wild-Time's head: one linear layer on the first token."""

from typing import Any

from torch import Tensor, nn

from twa.data.downloads.weights import WEIGHTS_FILE
from twa.data.store import Shape
from twa.errors import import_extra
from twa.models import transformer
from twa.models.base import Network
from twa.models.pretrained import load_strictly, read_weights, under
from twa.system.runtime import Runtime

encoder, exported_encoder = transformer.encoder, transformer.exported_encoder


class Settings(transformer.TextSettings):
    weights: str = "distilbert/distilbert-base-uncased"


class FirstToken(nn.Module):
    def __init__(self, architecture: Any) -> None:
        super().__init__()
        transformers = import_extra("transformers", "text")
        self.distilbert: nn.Module = transformers.DistilBertModel(architecture)
        self.padding: int = architecture.pad_token_id

    def forward(self, x: Tensor) -> Tensor:
        return self.distilbert(x, attention_mask=x != self.padding).last_hidden_state[:, 0]


class DistilBert(Network):
    features: FirstToken

    def bare_state_dict(self) -> dict[str, Tensor]:
        """The weights for `transformers.DistilBertModel`, which has no place for the head."""
        return self.features.distilbert.state_dict()


def build(settings: Settings, shape: Shape, runtime: Runtime) -> Network:
    architecture = transformer.architecture_of(settings, runtime, only="distilbert")
    features = FirstToken(architecture)
    if not settings.is_reopened:
        file = settings.file(WEIGHTS_FILE, runtime)
        weights = under("distilbert.", read_weights(file))  # Any head lies outside that prefix.
        weights.pop("embeddings.position_ids", None)  # Older releases saved this constant.
        load_strictly(features.distilbert, weights, file, "its config.json")
    return DistilBert(features, architecture.dim, shape.classes)
