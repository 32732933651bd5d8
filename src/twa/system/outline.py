"""A tree of tensors and plain values, as an outline in JSON and a flat dict of tensors."""

import io
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

_Plain = str | int | float | None


class Outliner:
    """Collects the tensors of what it describes: each once, named by its path in the tree."""

    def __init__(self) -> None:
        self.tensors: dict[str, Tensor] = {}
        self._known: dict[int, tuple[Tensor, Any]] = {}

    def describe(self, node: Any, name: str = "") -> Any:
        prefix = f"{name}/" if name else ""
        match node:
            case Tensor(layout=torch.strided):
                if id(node) not in self._known:
                    self._known[id(node)] = node, self._collect(node, name)
                return self._known[id(node)][1]
            case Mapping() if all(isinstance(key, _Plain) for key in node):
                return {"dict": [[k, self.describe(v, f"{prefix}{k}")] for k, v in node.items()]}
            case list() | tuple():
                kind = "list" if isinstance(node, list) else "tuple"
                return {kind: [self.describe(v, f"{prefix}{i}") for i, v in enumerate(node)]}
            case torch.dtype():
                return {"dtype": str(node).removeprefix("torch.")}
            case bytes():
                return {"bytes": node.hex()}
            case io.BytesIO():
                return {"stream": node.getvalue().hex()}
            case str() | int() | float() | None:
                return node
        kind = str(node.layout) if isinstance(node, Tensor) else type(node).__name__
        raise ValueError(
            f"'{name}' holds a {kind} that cannot be saved without pickling. Use dense tensors, "
            "numbers, text and bytes, in lists or in dicts whose keys are text or numbers."
        )

    def _collect(self, tensor: Tensor, name: str) -> Any:
        if tensor.is_quantized:
            grid: list[Any] = (
                [tensor.q_scale(), tensor.q_zero_point()]
                if tensor.qscheme() == torch.per_tensor_affine
                else [
                    tensor.q_per_channel_scales(),
                    tensor.q_per_channel_zero_points(),
                    tensor.q_per_channel_axis(),
                ]
            )
            return {"quantised": self.describe([tensor.dequantize(), *grid, tensor.dtype], name)}
        while name in self.tensors:
            name += "'"
        self.tensors[name] = tensor
        return {"tensor": name}


def rebuild(outline: Any, tensors: Mapping[str, Tensor]) -> Any:
    match outline:
        case {"tensor": name}:
            return tensors[name]
        case {"dict": pairs}:
            return {key: rebuild(value, tensors) for key, value in pairs}
        case {"list": items}:
            return [rebuild(item, tensors) for item in items]
        case {"tuple": items}:
            return tuple(rebuild(item, tensors) for item in items)
        case {"dtype": name}:
            return getattr(torch, name)
        case {"bytes": digits}:
            return bytes.fromhex(digits)
        case {"stream": digits}:
            return io.BytesIO(bytes.fromhex(digits))
        case {"quantised": parts}:
            arguments = rebuild(parts, tensors)
            if isinstance(arguments[1], Tensor):
                return torch.quantize_per_channel(*arguments)
            return torch.quantize_per_tensor(*arguments)
    return outline
