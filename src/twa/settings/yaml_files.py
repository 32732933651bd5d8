"""Reading and layering YAML files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from twa.errors import UserError
from twa.settings.sections import ALTERNATIVES


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Refuses a repeated key, of which YAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"the key '{key.value}' is given twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def parse_yaml(text: str | bytes, where: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{where}{line}: {error.problem}.") from None
    except yaml.YAMLError as error:
        reason = str(error).splitlines()[0]
        raise UserError(f"{where} is not YAML in UTF-8: {reason}.") from None


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        content = parse_yaml(path.read_bytes(), str(path))
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    if not isinstance(content, dict | None):
        raise UserError(f"{path} must hold lines of the form 'key: value'.")
    return content or {}


def layered(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Merge nested mappings. Later layers win, and a list is replaced whole."""
    merged: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            if isinstance(value, Mapping):
                below = merged[key] if isinstance(merged.get(key), dict) else {}
                if key == "training":
                    cleared = {k for keys in ALTERNATIVES if value.keys() & keys for k in keys}
                    below = {k: v for k, v in below.items() if k not in cleared}
                value = layered(below, value)
            merged[key] = value
    return merged
