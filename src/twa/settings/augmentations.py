"""torchvision's augmentations, as a recipe names them."""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum
from typing import Annotated, Any

from pydantic import BeforeValidator

from twa.errors import suggest

NAMES = (
    "AugMix",
    "AutoAugment",
    "ColorJitter",
    "ElasticTransform",
    "GaussianBlur",
    "GaussianNoise",
    "RandAugment",
    "RandomAdjustSharpness",
    "RandomAffine",
    "RandomAutocontrast",
    "RandomChannelPermutation",
    "RandomCrop",
    "RandomEqualize",
    "RandomErasing",
    "RandomGrayscale",
    "RandomHorizontalFlip",
    "RandomInvert",
    "RandomPerspective",
    "RandomPhotometricDistort",
    "RandomPosterize",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomSolarize",
    "RandomVerticalFlip",
    "TrivialAugmentWide",
)
"""The random ones. A fixed one, such as Normalize, would be missing at evaluation."""
_WORDS = {"true": True, "false": False, "null": None}


def transform(name: str, arguments: Mapping[str, Any]) -> Any:
    """The named transform. Any of them takes `p`, the chance that it is applied."""
    from torchvision.transforms import v2  # It takes seconds, and most configs do without.

    if name not in NAMES:
        is_fixed = inspect.isclass(getattr(v2, name, None))
        hint = f"Choose from: {', '.join(NAMES)}." if is_fixed else suggest(name, NAMES)
        raise ValueError(f"'{name}' is not among the augmentations. {hint}".rstrip("."))
    kind = getattr(v2, name)
    parameters = inspect.signature(kind).parameters
    for key in arguments:
        if key not in (*parameters, "p"):
            hint = suggest(key, {**parameters, "p": None})
            raise ValueError(f"{name} has no argument '{key}'. {hint}".rstrip("."))
    for key, parameter in parameters.items():
        if parameter.default is parameter.empty and key not in arguments:
            raise ValueError(f"{name} needs the argument '{key}'")
    try:
        own = {
            k: _chosen(parameters[k].default, v) for k, v in arguments.items() if k in parameters
        }
        if own.keys() == arguments.keys():
            return kind(**own)
        return v2.RandomApply([kind(**own)], arguments["p"])
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} refuses {dict(arguments)}: {error}".rstrip(".")) from None


def _chosen(default: Any, value: Any) -> Any:
    return type(default)(value) if isinstance(default, Enum) else value


def _typed(value: Any) -> Any:
    """A value with its type. Snakemake's --config leaves all as text, and YAML so 1e-3."""
    if isinstance(value, list | tuple):
        return [_typed(each) for each in value]
    if not isinstance(value, str):
        return value
    for number in int, float:
        with suppress(ValueError):
            return number(value)
    return _WORDS.get(value.lower(), value)


def _checked(entries: Any) -> list[dict[str, dict[str, Any]]]:
    form = "write a list such as [RandAugment, {ColorJitter: {brightness: 0.4}}]"
    if not isinstance(entries, list | tuple):
        raise ValueError(form)
    named = []
    for entry in entries:
        match list(entry.items()) if isinstance(entry, Mapping) else [(entry, None)]:
            case [(str(name), Mapping() | None as given)]:
                arguments = {str(key): _typed(value) for key, value in (given or {}).items()}
                transform(name, arguments)
                named.append({name: arguments})
            case _:
                raise ValueError(form)
    return named


Augmentations = Annotated[tuple[dict[str, dict[str, Any]], ...], BeforeValidator(_checked)]
"""In order. Each has one key, its name, which leads to its arguments."""
