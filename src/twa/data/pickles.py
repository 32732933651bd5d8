"""Reading a publisher's pickle of plain containers and NumPy arrays, and nothing else."""

import collections
import pickle
from pathlib import Path
from typing import Any

import numpy as np

from twa.errors import UserError

_ARRAY = object()
"""Stands for numpy.ndarray, which a pickle must not call: it can make objects of raw bytes."""


def _empty_array(*_: Any) -> Any:
    return np.empty(0)


def _bytes_of(text: str, _: str) -> bytes:
    return text.encode("latin1")


_ALLOWED: dict[str, Any] = {
    "builtins.dict": dict,
    "builtins.list": list,
    "collections.OrderedDict": collections.OrderedDict,
    "collections.defaultdict": collections.defaultdict,
    "_codecs.encode": _bytes_of,
    "numpy.dtype": np.dtype,
    "numpy.ndarray": _ARRAY,
    "numpy.core.multiarray._reconstruct": _empty_array,
    # NumPy moves these two between its releases, so ask it for them.
    "numpy.core.multiarray.scalar": np.int64(0).__reduce__()[0],
    "numpy.core.numeric._frombuffer": np.zeros(1).__reduce_ex__(5)[0],
    # The enumeration that numbered the splits in Wild-Time's first files.
    "data.utils.Mode": int,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        package = module.replace("numpy._core", "numpy.core").replace("__builtin__", "builtins")
        if f"{package}.{name}" not in _ALLOWED:
            raise UserError(f"it refers to {module}.{name}, and only plain data is allowed")
        return _ALLOWED[f"{package}.{name}"]


def read_pickle(file: Path) -> Any:
    with file.open("rb") as content:
        try:
            return _Unpickler(content).load()
        except UserError as error:
            raise UserError(f"{file} was not loaded: {error}.") from None
        except MemoryError:
            raise UserError(f"{file} does not fit in memory, or is damaged.") from None
        except Exception as error:  # Bad bytes can raise nearly anything.
            raise UserError(
                f"{file} is cut off or damaged ({error}). "
                "Put the whole file in its place, or move it away to have it fetched again."
            ) from None
