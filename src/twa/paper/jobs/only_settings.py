"""What the settings `only_datasets`, `only_models`, `only_splits` and `only_methods` leave."""

from twa.settings.config import Config
from twa.system.layout import Split, bare


def is_wanted(config: Config, split: Split, method: str) -> bool:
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


def is_wanted_dataset(config: Config, dataset: str | None) -> bool:
    """What is about no dataset, such as the toy, is always wanted."""
    if not dataset or not config.only_datasets:
        return True
    return dataset in config.only_datasets
