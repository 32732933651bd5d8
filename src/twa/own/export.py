"""`twa export`: the saved model at one time, in a form that needs no twa."""

import io
import json
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save
from torch import nn

from twa.data.table.times import read_moment
from twa.errors import UserError, import_extra
from twa.files import replacing
from twa.own.predict import labels_in_csv
from twa.own.saved import BACKBONE, SavedModel
from twa.settings.plugins import source_file

FORMAT = 1
PACKAGE = "twa_model"
_COPIED = {
    "__init__": "twa.own.exported",
    "cells": "twa.data.table.cells",
    "encoding": "twa.data.encoding",
    "terms": "twa.models.terms",
}
_BOW, _DISTILBERT, _RESNET = (f"twa.models.{name}" for name in ("bow", "distilbert", "resnet"))


def export(model: SavedModel, at: str, path: Path, notes: list[str]) -> None:
    writers = {".zip": _archive, ".safetensors": _bare_weights}
    if path.suffix.lower() not in writers:
        raise UserError(
            f"{path} must end in .zip, for a model that runs with its preprocessing, or in "
            ".safetensors, for the weights of a torchvision or transformers network."
        )
    card = model.card
    instants = np.array([read_moment(at, card.periods.time_format, "--at")])
    notes += card.warnings(instants)
    network = model.averaged.at(card.scaled(card.periods.time_of(instants)).item())
    about = {
        "format": FORMAT,
        "at": at,
        "inputs": card.inputs,
        **card.model_dump(mode="json", exclude={"periods", "horizon", "model", "notes", "time"}),
    }
    content = writers[path.suffix.lower()](model, network.requires_grad_(False), about)
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def _bare_weights(model: SavedModel, network: Any, about: dict[str, Any]) -> bytes:
    if (weights := network.bare_state_dict()) is None:
        raise UserError("This network is not from torchvision or transformers. Export it as .zip.")
    if model.card.model.module == _RESNET:
        about["mean"] = network.features.mean.flatten().tolist()
        about["std"] = network.features.deviation.flatten().tolist()
    tensors = {key: value.contiguous().clone() for key, value in weights.items()}
    return save(tensors, {"format": "pt", PACKAGE: json.dumps(about)})


def _archive(model: SavedModel, network: nn.Module, about: dict[str, Any]) -> bytes:
    module, settings = model.card.model.module, model.settings
    if model.card.text and module not in (_BOW, _DISTILBERT):
        raise UserError(f"The tokenizer of {module} cannot be exported. Use twa predict.")
    about["classes_in_csv"] = labels_in_csv(model.card.classes)
    about["tokenizer"] = module == _DISTILBERT
    if module == _BOW:
        about["terms"] = {"stem": settings.stem, "max_terms": settings.max_terms}
    files: dict[str, str | bytes] = {f"{name}.py": _copy_of(each) for name, each in _COPIED.items()}
    files["model.json"] = json.dumps(about, indent=1)
    files["network.pt2"] = _traced(model, network)
    if module == _DISTILBERT:
        files["tokenizer.json"] = _tokenizer(model)

    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("__main__.py", f"from {PACKAGE} import main\n\nmain()\n")
        for name, each in files.items():
            archive.writestr(f"{PACKAGE}/{name}", each)
    return content.getvalue()


def _copy_of(module: str) -> str:
    source = source_file(module).read_text(encoding="utf-8")
    return re.sub(r"^from twa[\w.]*\.(\w+) import", r"from .\1 import", source, flags=re.MULTILINE)


def _traced(model: SavedModel, network: nn.Module) -> bytes:
    if model.card.text:
        example = model.encoder(["one two three four", "five", "six"])
    else:
        example = torch.zeros(3, *model.card.sample)
    free = dict.fromkeys(range(2 if model.card.text else 1), torch.export.Dim.AUTO)
    content = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        program = torch.export.export(network, (example,), dynamic_shapes=(free,), strict=False)
        # Example inputs would be stored as a pickle, and traces hold this machine's paths.
        program.example_inputs = None
        for node in program.graph.nodes:
            node.meta.pop("stack_trace", None)
        torch.export.save(program, content)
    return content.getvalue()


def _tokenizer(model: SavedModel) -> str:
    folder = model.folder / BACKBONE
    architecture = json.loads((folder / "config.json").read_bytes())
    tokenizer = import_extra("tokenizers", "text").Tokenizer.from_file(
        str(folder / "tokenizer.json")
    )
    longest = architecture.get("max_position_embeddings", 512)
    tokenizer.enable_truncation(min(model.settings.max_tokens, longest))
    tokenizer.enable_padding(pad_id=architecture.get("pad_token_id", 0))
    return str(tokenizer.to_str())
