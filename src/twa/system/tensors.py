"""Nested dicts and lists of tensors as one safetensors file, with a checksum.

A tensor is stored under its path in the tree, so a flat state dict is an ordinary weights file.
Everything else goes into the header as JSON. Nothing is pickled.
"""

import json
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from twa.errors import Damaged, UserError
from twa.system.files import check_format, replacing
from twa.system.outline import Outliner, rebuild

FORMAT = 1


def save(path: Path, tree: Any) -> None:
    writer(path, tree, copy=False)()


def writer(path: Path, tree: Any, copy: bool = True) -> Callable[[], None]:
    """A function that saves the tree as it is now, however its tensors change in the meantime."""
    outline, tensors = _taken_apart(tree, copy)

    def write() -> None:
        with replacing(path) as scratch:
            try:
                scratch.touch()
                mode = scratch.stat().st_mode
                safetensors.torch.save_file(tensors, scratch, _metadata(outline, tensors))
                scratch.chmod(mode)  # safetensors ignores the umask, which locks out a team.
            except SafetensorError as error:
                raise OSError(str(error)) from None

    return write


def to_bytes(tree: Any) -> bytes:
    """The content of the file that `save` would write."""
    outline, tensors = _taken_apart(tree, copy=False)
    return safetensors.torch.save(tensors, _metadata(outline, tensors))


def load(path: Path) -> Any:
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata()
            tensors = {name: file.get_tensor(name).clone() for name in list(file.keys())}
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror or error}.") from None
    except SafetensorError as error:
        raise Damaged(f"{path} is damaged: {error}.") from None
    return _put_together(metadata, tensors, path)


def from_bytes(content: bytes, path: Path) -> Any:
    """The tree in a file with this content. `path` only names it in messages."""
    try:
        tensors = {name: each.clone() for name, each in safetensors.torch.load(content).items()}
    except SafetensorError as error:
        raise Damaged(f"{path} is damaged: {error}.") from None
    # The library gives the metadata only of files. Their first 8 bytes are the header's length.
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    return _put_together(header.get("__metadata__"), tensors, path)


def _taken_apart(tree: Any, copy: bool) -> tuple[Any, dict[str, Tensor]]:
    """The tree's outline, and its tensors on the CPU."""
    outliner = Outliner()
    outline = outliner.describe(tree)
    tensors: dict[str, Tensor] = {}
    storages: set[int] = set()
    for name, tensor in outliner.tensors.items():
        address = tensor.untyped_storage().data_ptr()
        # safetensors refuses views of one storage.
        is_copied = copy or address in storages or not tensor.is_contiguous()
        tensors[name] = tensor.detach().to(
            "cpu", copy=is_copied, memory_format=torch.contiguous_format
        )
        storages.add(address)
    return outline, tensors


def _metadata(outline: Any, tensors: Mapping[str, Tensor]) -> dict[str, str]:
    about = {"format": FORMAT, "tree": outline, "crc32": _checksum(outline, tensors)}
    return {"twa": json.dumps(about)}


def _put_together(
    metadata: Mapping[str, str] | None, tensors: Mapping[str, Tensor], path: Path
) -> Any:
    try:
        about = json.loads((metadata or {}).get("twa", "{}"))
    except json.JSONDecodeError as error:
        raise Damaged(f"{path} is damaged: {error}.") from None
    check_format(path, about.get("format"), FORMAT)
    if _checksum(about.get("tree"), tensors) != about.get("crc32"):
        raise Damaged(f"{path} is damaged: its content does not match its checksum.")
    return rebuild(about["tree"], tensors)


def _checksum(outline: Any, tensors: Mapping[str, Tensor]) -> int:
    checksum = zlib.crc32(json.dumps(outline).encode())
    for name in sorted(tensors):
        if tensors[name].numel():
            checksum = zlib.crc32(tensors[name].flatten().view(torch.uint8).numpy().data, checksum)
    return checksum
