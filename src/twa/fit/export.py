"""`twa export`: a fitted model, in a form that needs no twa."""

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

from twa.errors import UserError
from twa.fit.card import ModelCard
from twa.fit.columns.time_formats import ORDERS
from twa.fit.exported_timetable import Timetable
from twa.fit.model import FittedModel
from twa.fit.reading.table import Floats
from twa.fit.writing import labels_in_csv
from twa.settings.plugins import source_file
from twa.system.files import write_through

FORMAT = 3
PACKAGE = "twa_model"
_PERIODS_AHEAD = 2000
"""Later rows get the weights of the last of them."""
_COPIED = {
    "__init__": "twa.fit.exported",
    "cells": "twa.fit.columns.cells",
    "committee": "twa.fit.trees.committee",
    "derived": "twa.averaging.derived",
    "effects": "twa.fit.trees.effects",
    "encoding": "twa.data.encoding",
    "exported_rows": "twa.fit.exported_rows",
    "exported_times": "twa.fit.exported_times",
    "exported_timetable": "twa.fit.exported_timetable",
    "features": "twa.fit.trees.features",
    "forest": "twa.fit.trees.forest",
    "history": "twa.fit.trees.history",
    "intervals": "twa.scores.intervals",
    "links": "twa.fit.trees.links",
    "mixing": "twa.averaging.mixing",
    "objectives": "twa.scores.objectives",
    "packing": "twa.fit.trees.packing",
    "pixels": "twa.data.pixels",
    "preprocessing": "twa.data.preprocessing",
    "schema": "twa.fit.columns.schema",
    "terms": "twa.models.terms",
    "weights": "twa.averaging.weights",
}
"""The modules of an archive's package, each with the one here that it is a copy of."""
_IMPORT_FROM_TWA = re.compile(r"^( *)from twa[\w.]*\.(\w+) import", re.MULTILINE)


def export(model: FittedModel, at: str | None, path: Path, notes: list[str]) -> None:
    writers = {".zip": _archive, ".safetensors": _bare_weights}
    if path.suffix.lower() not in writers:
        raise UserError(
            f"{path} must end in .zip, for a model that runs with its preprocessing, or in "
            ".safetensors, for the weights of a torchvision or transformers network."
        )
    card = model.card
    if at is None and (card.kind != "features" or path.suffix.lower() != ".zip"):
        raise UserError(
            "Say with --at when it will be used. Only a table's model, as .zip, can do without."
        )
    instant = card.periods.end if at is None else card.instant_at(at)
    notes += card.untested_times(np.array([instant]))
    network: Any = model.network_at(instant)
    about = {
        "format": FORMAT,
        "at": at,
        "instant": instant,
        "ahead": card.ahead(np.array([instant])).item(),
        "inputs": model.schema.names,
        **card.model_dump(mode="json", exclude={"periods", "horizon", "model", "notes"}),
    }
    if at is None:
        about["times"] = _about_times(card)
        network = network.members[0] if card.mixes == "outputs" else network
    content = writers[path.suffix.lower()](model, network.requires_grad_(False), about)
    write_through(path, content)


def _starts(card: ModelCard) -> tuple[Floats, Floats]:
    """Of every period, past and future, and an instant that is well inside each."""
    past = [period.start for period in card.periods.each]
    starts = np.unique(np.append(past, card.periods.starts_ahead(_PERIODS_AHEAD)))
    is_past = starts[:-1] <= card.periods.end
    return starts[:-1], np.where(is_past, starts[:-1], (starts[:-1] + starts[1:]) / 2)


def _about_times(card: ModelCard) -> dict[str, Any]:
    periods, (starts, inside) = card.periods, _starts(card)
    format = periods.time_format
    return {
        "format": format,
        "patterns": [format] if "%" in format else ORDERS.get(format, []),
        "zone": periods.zone,
        "first": periods.each[0].start,
        "untested_from": starts[card.is_beyond_horizon(inside)].min(initial=starts[-1]),
    }


def _timetable(model: FittedModel) -> Timetable:
    starts, inside = _starts(model.card)
    times = model.card.scaled_times(inside)
    shares = np.array([model.averaged.coefficients(time).tolist() for time in times])
    changes = np.append(True, np.diff(shares, axis=0).any(axis=1))
    snapshots = [dict(weights) for weights in model.averaged.snapshots]
    return Timetable(starts[changes], shares[changes], snapshots, model.card.mixes == "outputs")


def _bare_weights(model: FittedModel, network: Any, about: dict[str, Any]) -> bytes:
    if model.card.mixes == "outputs":
        raise UserError(
            "An ensemble is several networks, and has no single set of weights. Export it as .zip."
        )
    if (weights := network.bare_state_dict()) is None:
        raise UserError("This network is not from torchvision or transformers. Export it as .zip.")
    about |= network.bare_preprocessing()
    tensors = {key: value.contiguous().clone() for key, value in weights.items()}
    return save(tensors, {"format": "pt", PACKAGE: json.dumps(about)})


def _archive(model: FittedModel, network: nn.Module, about: dict[str, Any]) -> bytes:
    if model.card.text:
        if not hasattr(model.module, "exported_encoder"):
            module = model.card.model.module
            raise UserError(f"The tokenizer of {module} cannot be exported. Use twa predict.")
        about |= model.module.exported_encoder(model.settings, model.runtime)
    about["classes_in_csv"] = labels_in_csv(model.card.classes)
    about["labels"] = model.card.labels
    files: dict[str, str | bytes] = {f"{name}.py": _copy_of(each) for name, each in _COPIED.items()}
    if tokenizer := about.get("tokenizer"):
        files["tokenizer.json"] = tokenizer
    files["model.json"] = json.dumps(about | {"tokenizer": bool(tokenizer)}, indent=1)
    if model.committee:
        files["trees.npz"] = model.committee.to_bytes()
    if about["at"] is None:
        files["timetable.npz"] = _timetable(model).to_bytes()
    files["network.pt2"] = _traced(model, network)

    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("__main__.py", f"from {PACKAGE} import main\n\nmain()\n")
        for name, each in files.items():
            archive.writestr(f"{PACKAGE}/{name}", each)
    return content.getvalue()


def _copy_of(module: str) -> str:
    """Its source, importing from the other copies."""
    source = source_file(module).read_text(encoding="utf-8")
    return _IMPORT_FROM_TWA.sub(r"\1from .\2 import", source)


def _traced(model: FittedModel, network: nn.Module) -> bytes:
    """The network as a program for any number of rows, and for texts of any length."""
    any_size = torch.export.Dim.AUTO
    if model.card.text:
        example = model.preprocessing(["one two three four", "five", "six"])
        free = {0: any_size, 1: any_size}
    else:
        example = torch.zeros(3, *model.card.sample)
        free = {0: any_size}
    content = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        program = torch.export.export(network, (example,), dynamic_shapes=(free,), strict=False)
        # Example inputs would be stored as a pickle, and traces hold this machine's paths.
        program.example_inputs = None
        for node in program.graph.nodes:
            node.meta.pop("stack_trace", None)
        torch.export.save(program, content)
    return content.getvalue()
