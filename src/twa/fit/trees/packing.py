"""Plain values and arrays as the bytes of an .npz file, without pickle."""

import io
import json
from typing import Any

import numpy as np

_OUTLINE = "outline"
"""The JSON of the plain values, in which each array stands as its name."""


def packed(state: Any) -> bytes:
    arrays: dict[str, Any] = {}

    def named(array: np.ndarray) -> dict[str, str]:
        name = str(len(arrays))
        arrays[name] = array
        return {"array": name}

    outline = json.dumps(state, default=named)
    arrays[_OUTLINE] = np.array(outline)
    content = io.BytesIO()
    np.savez_compressed(content, **arrays)
    return content.getvalue()


def unpacked(content: bytes) -> Any:
    with np.load(io.BytesIO(content), allow_pickle=False) as arrays:

        def filled(node: dict[str, Any]) -> Any:
            return arrays[node["array"]] if "array" in node else node

        return json.loads(arrays[_OUTLINE].item(), object_hook=filled)
