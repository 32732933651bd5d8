"""From the refit's result to the saved model."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import twa
from twa import layout
from twa.data.downloads import locate
from twa.data.table.description import Description
from twa.files import read_json, write_json
from twa.own.folder import FitFolder
from twa.own.overview import Overview
from twa.own.plan import Plan
from twa.own.saved import BACKBONE, CARD, FORMAT, WEIGHTS, Card
from twa.settings.base import checked
from twa.settings.plugins import Plugin
from twa.settings.specs import ResultSpec, Site
from twa.strategies.base import Mixture, Trained


def save_model(
    plan: Plan, description: Description, overview: Overview, folder: FitFolder
) -> Mapping[str, Any]:
    """Returns the strategy's notes."""
    downloads = folder.work / plan.config.get("downloads", "downloads")
    site = Site(folder.work / "results", downloads, device="cpu")
    result = site.results / plan.final.folder
    frozen = read_json(result / layout.SETTINGS)
    del frozen["folder"]
    trained = Trained(checked(ResultSpec, frozen, ""), site)
    mixture = Mixture.load(result / "mixture.safetensors")

    draft, old = folder.work / "new-model", folder.work / "old-model"
    for leftover in (draft, old):
        shutil.rmtree(leftover, ignore_errors=True)
    trained.averaged(mixture).save(draft / WEIGHTS)
    periods = overview.periods.each
    card = Card(
        release=twa.__version__,
        strategy=plan.final.strategy,
        notes=dict(mixture.notes),
        model=_self_contained(trained.spec.model, site, draft),
        kind=description.input_kind(),
        sample=trained.setup.feed.shape.sample,
        label=description.label,
        classes=tuple(trained.setup.sources.store.classes),
        time=description.time,
        periods=overview.periods,
        horizon=periods[-1].time - periods[overview.sources - 1].time,
        columns=tuple(dict(column) for column in trained.setup.columns),
        text=description.text,
        image=description.image,
        image_size=description.image_size if description.image else None,
        header=description.columns,
    )
    write_json(draft / CARD, card.model_dump(mode="json"), FORMAT)
    # Swapped whole, so that no card ever meets another fit's weights.
    if folder.model.exists():
        folder.model.rename(old)
    draft.rename(folder.model)
    shutil.rmtree(old, ignore_errors=True)
    return mixture.notes


def _self_contained(model: Plugin, site: Site, draft: Path) -> Plugin:
    """The model's settings, changed so that building it needs nothing from outside."""
    if model.module == "twa.models.resnet":
        return model.model_copy(update={"options": model.options | {"weights": None}})
    if model.module == "twa.models.distilbert":
        (draft / BACKBONE).mkdir()
        for file in (locate(download, site) for download in model.declared().downloads()):
            shutil.copyfile(file, draft / BACKBONE / file.name)
    return model
