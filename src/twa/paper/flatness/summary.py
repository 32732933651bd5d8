"""The flatness stage: the mean change of loss over all trials, with its standard error."""

import math
from statistics import fmean, stdev

from twa.settings.specs import FlatnessSpec
from twa.system.files import read_json
from twa.system.layout import FLATNESS
from twa.system.runtime import Runtime
from twa.system.spreadsheet import write_csv

_HEADER = ["domain", "time", "target", "n", "loss", "radius", "change", "standard_error", "trials"]


def run(spec: FlatnessSpec, runtime: Runtime) -> None:
    parts = [read_json(runtime.results / path) for path in spec.versions]
    rows = []
    for index, domain in enumerate(parts[0]["domains"]):
        about_domain = [domain[key] for key in ("name", "time", "target", "n", "loss")]
        trials = [trial for part in parts for trial in part["domains"][index]["changes"]]
        for radius, changes in zip(parts[0]["radii"], zip(*trials, strict=True), strict=True):
            error = stdev(changes) / math.sqrt(len(trials)) if len(trials) > 1 else None
            rows.append([*about_domain, radius, fmean(changes), error, len(trials)])
    write_csv(runtime.results / spec.result.flatness / FLATNESS, _HEADER, rows)
