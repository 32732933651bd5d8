"""Any text encoder of the transformers library, with its own tokenizer and a linear head."""

import json
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import torch
from pydantic import Field, field_validator
from torch import Tensor, nn

from twa.data.downloads import locate
from twa.data.downloads.weights import WEIGHTS_FILE, named_file
from twa.data.preprocessing import Encoder
from twa.data.store import Shape
from twa.errors import UserError, import_extra
from twa.models.base import Network
from twa.models.pretrained import PartlyFrozen
from twa.settings.base import Count, Download, Fraction, ModelSettings
from twa.system.runtime import Runtime

CONFIG, TOKENIZER = "config.json", "tokenizer.json"
_LOGGING_LOCK = threading.Lock()


class TextSettings(ModelSettings):
    needs_extra: ClassVar[str] = "text"
    reads = ("text",)
    is_heavy = True
    lr_from_scratch = 1e-4
    weights: str = "sentence-transformers/all-MiniLM-L6-v2"
    """A hub name, or a folder that transformers saved a model and its tokenizer into."""
    max_tokens: Annotated[Count, Field(ge=3)] = 300
    """Longer texts are cut."""
    _kept: Mapping[str, bytes] | None = None
    """The files of a saved model, which take the place of those that `weights` names."""

    @field_validator("weights")
    @classmethod
    def _not_one_file(cls, weights: str) -> str:
        if named_file(weights, CONFIG) == named_file(weights, TOKENIZER):
            raise ValueError(f"name the folder, which also holds {CONFIG} and {TOKENIZER}")
        return weights

    def downloads(self) -> list[Download]:
        return [*self.kept_files(), named_file(self.weights, WEIGHTS_FILE)]

    def kept_files(self) -> list[Download]:
        return [named_file(self.weights, name) for name in (CONFIG, TOKENIZER)]

    def reopened_from(self, kept: Mapping[str, bytes]) -> Self:
        settings = self.model_copy()
        settings._kept = kept
        return settings

    @property
    def is_reopened(self) -> bool:
        """Whether these build a saved model, which brings its own weights."""
        return self._kept is not None

    def file(self, name: str, runtime: Runtime) -> Path:
        return locate(named_file(self.weights, name), runtime)

    def read(self, name: str, runtime: Runtime) -> tuple[bytes, str]:
        """One of the `kept_files`: its content, and what to call it in a message."""
        if self._kept is not None:
            return self._kept[name], f"the saved model's {name}"
        file = self.file(name, runtime)
        return file.read_bytes(), str(file)


class Settings(TextSettings):
    pretrained: bool = True
    """Without it, only the architecture and the tokenizer are taken."""
    pooling: Literal["mean", "first"] = "mean"
    freeze: Fraction = 0.0
    """The share of its layers, from the input on, that training leaves as they are."""

    def downloads(self) -> list[Download]:
        return super().downloads() if self.pretrained else self.kept_files()

    def is_pretrained(self) -> bool:
        return self.pretrained


def architecture_of(settings: TextSettings, runtime: Runtime, only: str | None = None) -> Any:
    """A transformer's config. `only` is the one `model_type` to accept."""
    content, file = settings.read(CONFIG, runtime)
    transformers = import_extra("transformers", "text")
    try:
        values = json.loads(content)
    except ValueError as error:
        raise UserError(f"{file} is not JSON: {error}.") from None
    kind = values.get("model_type") if isinstance(values, dict) else None
    if only and kind != only:
        raise UserError(f"{file} does not describe a DistilBERT. Use `module: transformer`.")
    if kind not in transformers.CONFIG_MAPPING:
        raise UserError(f"{file} describes a model of a kind that transformers lacks: {kind}.")
    found = transformers.CONFIG_MAPPING[kind].from_dict(values)
    if getattr(found, "pad_token_id", None) is None or found.is_encoder_decoder:
        raise UserError(f"{file} does not describe an encoder with a token for padding.")
    return found


def _tokenizer(settings: TextSettings, runtime: Runtime) -> Any:
    architecture = architecture_of(settings, runtime)
    content, file = settings.read(TOKENIZER, runtime)
    tokenizers = import_extra("tokenizers", "text")
    try:
        tokenizer = tokenizers.Tokenizer.from_buffer(content)
    except Exception as error:  # The library raises nothing narrower.
        raise UserError(f"Cannot read the tokenizer {file}: {error}.") from None
    longest = architecture.max_position_embeddings
    if architecture.pad_token_id == 1:  # RoBERTa's positions start after its number for padding.
        longest -= 2
    tokenizer.enable_truncation(min(settings.max_tokens, longest))
    # Wild-Time pads to 300 tokens. Padding is masked, so padding to the longest is the same.
    tokenizer.enable_padding(pad_id=architecture.pad_token_id)
    return tokenizer


def encoder(settings: TextSettings, runtime: Runtime) -> Encoder:
    tokenizer = _tokenizer(settings, runtime)
    return lambda texts: torch.tensor([each.ids for each in tokenizer.encode_batch_fast(texts)])


def exported_encoder(settings: TextSettings, runtime: Runtime) -> dict[str, Any]:
    return {"tokenizer": _tokenizer(settings, runtime).to_str()}


class Pooled(PartlyFrozen):
    def __init__(self, trunk: nn.Module, settings: Settings, padding: int) -> None:
        super().__init__(trunk, settings.freeze)
        self.padding, self.pooling = padding, settings.pooling

    def forward(self, x: Tensor) -> Tensor:
        is_token = x != self.padding
        states = self.trunk(x, attention_mask=is_token).last_hidden_state
        if self.pooling == "first":
            return states[:, 0]
        return (states * is_token[..., None]).sum(dim=1) / is_token.sum(dim=1, keepdim=True)


def build(settings: Settings, shape: Shape, runtime: Runtime) -> Network:
    architecture = architecture_of(settings, runtime)
    if settings.pretrained and not settings.is_reopened:
        trunk = _pretrained_trunk(architecture, settings.file(WEIGHTS_FILE, runtime))
    else:
        trunk = import_extra("transformers", "text").AutoModel.from_config(
            architecture, dtype=torch.float32, trust_remote_code=False
        )
    if hasattr(trunk, "pooler"):
        trunk.pooler = None
    features = Pooled(trunk.train(), settings, architecture.pad_token_id)
    return Network(features, architecture.hidden_size, shape.classes)


def _pretrained_trunk(architecture: Any, file: Path) -> Any:
    transformers = import_extra("transformers", "text")
    try:
        with _silenced(transformers.logging):  # It would list the unused head, which is expected.
            trunk, report = transformers.AutoModel.from_pretrained(
                file.parent,
                config=architecture,
                use_safetensors=True,
                output_loading_info=True,
                dtype=torch.float32,
                trust_remote_code=False,
                use_kernels=False,  # Otherwise, on a GPU, it fetches code from the hub.
            )
    except Exception as error:  # A damaged or foreign file can raise anything.
        raise UserError(f"Cannot load the weights in {file}: {error}") from None
    missing = [key for key in report["missing_keys"] if not key.startswith("pooler.")]
    if missing:
        raise UserError(
            f"The weights in {file} do not fit its config.json: {missing[0]} is missing."
        )
    return trunk


@contextmanager
def _silenced(logging: Any) -> Iterator[None]:
    """Silence transformers, and then put its settings back: they belong to the process."""
    with _LOGGING_LOCK:
        verbosity, shows_progress = logging.get_verbosity(), logging.is_progress_bar_enabled()
        logging.set_verbosity_error()
        if shows_progress:
            logging.disable_progress_bar()
        try:
            yield
        finally:
            logging.set_verbosity(verbosity)
            if shows_progress:
                logging.enable_progress_bar()
