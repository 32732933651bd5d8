"""Nested dicts and lists of tensors as one safetensors file, with a checksum.

A tensor is stored under its path in the tree, so a flat state dict is an ordinary weights file.
Everything else goes into the header as JSON. Nothing is pickled.
"""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from twa.errors import UserError
from twa.files import check_format, replacing

FORMAT = 1


def save(path: Path, tree: Any) -> None:
    tensors: dict[str, Tensor] = {}
    names: dict[int, str] = {}
    storages: set[int] = set()

    def describe(node: Any, name: str) -> Any:
        if isinstance(node, Tensor):
            if id(node) not in names:
                while name in tensors:
                    name += "'"
                tensor = node.detach().cpu().contiguous()
                address = tensor.untyped_storage().data_ptr()
                # safetensors refuses views of one storage.
                tensors[name] = tensor.clone() if address in storages else tensor
                storages.add(address)
                names[id(node)] = name
            return {"tensor": names[id(node)]}
        prefix = f"{name}/" if name else ""
        if isinstance(node, Mapping):
            return {"dict": [[k, describe(v, f"{prefix}{k}")] for k, v in node.items()]}
        if isinstance(node, list | tuple):
            kind = "list" if isinstance(node, list) else "tuple"
            return {kind: [describe(v, f"{prefix}{i}") for i, v in enumerate(node)]}
        return node

    outline = describe(tree, "")
    header = {"format": FORMAT, "tree": outline, "crc32": _checksum(outline, tensors)}
    with replacing(path) as scratch:
        try:
            scratch.touch()
            mode = scratch.stat().st_mode
            save_file(tensors, scratch, {"twa": json.dumps(header)})
            scratch.chmod(mode)  # safetensors ignores the umask, which locks out a team.
        except SafetensorError as error:
            raise OSError(str(error)) from None
        finally:
            tensors.clear()  # `describe` refers to itself, so these copies would outlive the call.


def load(path: Path) -> Any:
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {}).get("twa", "{}"))
            check_format(path, header.get("format"), FORMAT)
            tensors = {name: file.get_tensor(name).clone() for name in list(file.keys())}
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror or error}.") from None
    except (SafetensorError, json.JSONDecodeError) as error:
        raise UserError(f"{path} is damaged: {error}.") from None
    if _checksum(header.get("tree"), tensors) != header.get("crc32"):
        raise UserError(f"{path} is damaged: its content does not match its checksum.")

    def rebuild(node: Any) -> Any:
        match node:
            case {"tensor": name}:
                return tensors[name]
            case {"dict": pairs}:
                return {key: rebuild(value) for key, value in pairs}
            case {"list": items}:
                return [rebuild(item) for item in items]
            case {"tuple": items}:
                return tuple(rebuild(item) for item in items)
        return node

    tree = rebuild(header["tree"])
    tensors.clear()  # As in `save`.
    return tree


def _checksum(outline: Any, tensors: Mapping[str, Tensor]) -> int:
    checksum = zlib.crc32(json.dumps(outline).encode())
    for name in sorted(tensors):
        if tensors[name].numel():
            checksum = zlib.crc32(tensors[name].flatten().view(torch.uint8).numpy().data, checksum)
    return checksum
