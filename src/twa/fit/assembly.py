"""From a finished training to the model that a user gets."""

from pathlib import Path

from twa.data.downloads import locate
from twa.evaluation.evaluate import interval_of
from twa.fit.card import ModelCard
from twa.fit.columns.overview import Overview
from twa.fit.joining import Joined, join_trees
from twa.fit.model import FittedModel
from twa.fit.model_files import ModelParts
from twa.fit.reading.description import Roles
from twa.strategies.auto import listed
from twa.strategies.base import Mixture, TrainedRun
from twa.version import __version__


def assemble(
    trained: TrainedRun, mixture: Mixture, overview: Overview, roles: Roles
) -> FittedModel:
    """`trained` is a training on all periods."""
    card, trees = _card_of(trained, mixture, overview, roles), b""
    if overview.has_trees:
        joined = join_trees(trained, mixture, overview.unstored)
        card, trees = _with_trees(card, joined), joined.committee.without_idle_members().to_bytes()
    snapshots = [{**trained.weights(member), **mixture.changes} for member in mixture.members]
    kept_files = {
        Path(file.path).name: locate(file, trained.runtime).read_bytes()
        for file in card.model.declared().kept_files()
    }
    parts = ModelParts(card, snapshots, mixture.coefficients.state_dict(), kept_files, trees)
    return FittedModel(parts, trained.runtime.downloads)


def _with_trees(card: ModelCard, joined: Joined) -> ModelCard:
    shares = dict(joined.committee.shares)
    reason = f"The prediction comes from {listed(shares)}. For the network: {card.notes['reason']}"
    changes = {
        "columns": tuple(joined.committee.columns),
        "interval": joined.interval or card.interval,
        "notes": card.notes | {"reason": reason, "members": shares},
    }
    return card.model_copy(update=changes)


def _card_of(trained: TrainedRun, mixture: Mixture, overview: Overview, roles: Roles) -> ModelCard:
    setup, spec, periods = trained.setup, trained.spec, overview.periods.each
    interval = interval_of(trained, mixture) or {}
    return ModelCard(
        release=__version__,
        strategy=spec.name,
        notes=dict(mixture.notes),
        mixes=mixture.mixes,
        model=spec.model,
        kind=roles.input_kind(),
        sample=setup.batch_loader.shape.sample,
        label=roles.label,
        classes=tuple(setup.sources.store.classes),
        label_scale=vars(setup.objective),
        interval={key: list(values) for key, values in interval.items()},
        time=roles.time,
        periods=overview.periods,
        horizon=periods[-1].time - periods[overview.sources - 1].time,
        columns=tuple(dict(column) for column in setup.preprocessing.columns),
        text=roles.text,
        image=roles.image,
        image_size=roles.image_size if roles.image else None,
        reads_photos_as_shown=True,
        header=roles.columns,
        gaps=roles.gaps,
        label_is_text=overview.label_is_text,
        label_time_type=overview.label_time_type,
    )
