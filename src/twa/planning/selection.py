"""Which results a summary, table or figure draws on."""

from twa.errors import UserError
from twa.files import read_json
from twa.layout import Result, Split
from twa.planning.project import Project
from twa.settings.config import Config
from twa.settings.resolve import bare


def is_wanted(config: Config, split: Split, method: str) -> bool:
    """Whether the `only_*` settings let this method on this split through."""
    algorithm, strategy = method.split("/")
    spellings = {method, algorithm, strategy, bare(algorithm), bare(strategy)}
    spellings.add(f"{bare(algorithm)}/{bare(strategy)}")
    filters = [
        (config.only_methods, spellings),
        (config.only_datasets, {split.dataset}),
        (config.only_models, {split.model}),
        (config.only_splits, {split.targets}),
    ]
    return all(not allowed or names.intersection(allowed) for allowed, names in filters)


def is_finished(project: Project, result: Result) -> bool:
    """Whether its metrics exist, and come from the present settings and code."""
    try:
        provenance = read_json(project.results / result.metrics)["provenance"]
    except UserError:
        return False
    found = {"folder": result.folder, **provenance["settings"], "code": provenance["code"]}
    return found == project.job(result.folder).frozen
