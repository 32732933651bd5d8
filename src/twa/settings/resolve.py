"""From the config and a path's names to the settings of that one path."""

from typing import Any

from twa.errors import UserError, suggest
from twa.settings.base import checked
from twa.settings.config import Config, Recipe, Variant
from twa.settings.plugins import Family, Plugin, settings_class
from twa.settings.search import STRATEGY_SECTIONS, SearchSettings, as_layer
from twa.settings.sections import ALTERNATIVES
from twa.settings.yaml_files import layered
from twa.system.layout import Run, Split, bare, variants_in


def plugin(config: Config, family: Family, name: str, changes: Any = None) -> Plugin:
    module, options = config.entry(family, bare(name))
    settings = checked(settings_class(module), layered(options, changes or {}), bare(name))
    return Plugin(module=module, options=settings.model_dump(mode="json"))


def settings_for(config: Config, split: Split, algorithm: str = "", strategy: str = "") -> Recipe:
    """A run's settings: the recipes that match, in order, and then its name's variants."""
    names = vars(split) | {"algorithm": bare(algorithm), "strategy": bare(strategy)}
    layers = [
        recipe.model_dump(exclude_unset=True, exclude={"when"})
        for recipe in config.recipes.values()
        if all(not allowed or names[key] in allowed for key, allowed in recipe.when)
    ]
    for name in variants_in(algorithm):
        layers.append(_variant(config, name, follows="algorithm"))
    for name in variants_in(strategy):
        layers.append(_variant(config, name, follows="strategy"))
    return checked(Recipe, layered(*layers), split.folder)


def check_trainable(settings: Recipe, run: Run) -> None:
    for keys in ALTERNATIVES:
        if not any(getattr(settings.training, key) for key in keys):
            raise UserError(f"No recipe sets training.{' or '.join(keys)} for {run.folder}.")
    if conflict := settings.training.conflict() or settings.recording.conflict():
        raise UserError(f"Bad settings for {run.folder}: {conflict}.")


def _variant(config: Config, name: str, follows: str) -> dict[str, Any]:
    variant, point = _variant_and_point(config, name)
    own = variant.model_dump(exclude_unset=True, exclude=set(SearchSettings.model_fields))
    changes = layered(own, as_layer(point))
    for section in changes:
        # Otherwise two settings would share one training's folder, or one be trained twice.
        owner = "strategy" if section in STRATEGY_SECTIONS else "algorithm"
        if owner != follows:
            raise UserError(
                f"The variant '{name}' changes '{section}', so it must follow the {owner}'s "
                f"name, not the {follows}'s."
            )
    return changes


def _variant_and_point(config: Config, name: str) -> tuple[Variant, dict[str, Any]]:
    """A name's variant and trial: `tuned-3` is `tuned` at its search's third point."""
    if name in config.variants:
        # A search itself is planned as its first trial. Its jobs then take the chosen one.
        return config.variants[name], next(iter(config.variants[name].points()), {})
    search, _, number = name.rpartition("-")
    if search in config.variants:
        for position, point in enumerate(config.variants[search].points(), 1):
            if point and str(position) == number:
                return config.variants[search], point
    raise UserError(f"'{name}' is not among the variants. {suggest(name, config.variants)}")


def count_domains(split: Split, domains: list[str]) -> tuple[int, int]:
    """How many sources and targets a split has."""
    if split.targets == "none":
        return len(domains), 0
    ends = split.targets.split("-")
    problem = None
    if len(ends) > 2:
        problem = "write one domain, FIRST-LAST, or none"
    elif unknown := [end for end in ends if end not in domains]:
        problem = f"it has no domain '{unknown[0]}'; they run from {domains[0]} to {domains[-1]}"
    elif len(ends) == 2 and ends[0] == ends[1]:
        problem = f"write '{ends[0]}'"
    elif domains.index(ends[0]) > domains.index(ends[-1]):
        problem = "the earlier domain comes first"
    elif ends[0] == domains[0]:
        problem = "no earlier domain would be left to train on"
    if problem:
        raise UserError(f"'{split.targets}' cannot be the targets of {split.dataset}: {problem}.")
    sources = domains.index(ends[0])
    return sources, domains.index(ends[-1]) + 1 - sources


def targets_after(sources: int, domains: list[str]) -> str:
    """The name of the split whose targets are all domains after the first `sources`."""
    first, last = domains[sources], domains[-1]
    return first if first == last else f"{first}-{last}"
