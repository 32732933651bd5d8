"""Yearbook in bins of four years, as in EvoS (Xie et al. 2023). A bin has its first year's name."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from twa.data.loaders import yearbook
from twa.data.store import Dataset
from twa.system.runtime import Runtime

_BINS = {str(year): str(year - (year - 1930) % 4) for year in range(1930, 2014)}


class Settings(yearbook.Settings):
    def domains(self) -> dict[str, float]:
        return {name: int(name) for name in _BINS.values()}


def read(settings: Settings, runtime: Runtime) -> Dataset:
    yearly = yearbook.read(yearbook.Settings(), runtime)
    assert isinstance(yearly.published, Mapping)
    published: Counter[str] = Counter()
    for year, count in yearly.published.items():
        published[_BINS[year]] += count
    chunks = (replace(chunk, domain=_BINS[chunk.domain]) for chunk in yearly.chunks)
    return replace(yearly, chunks=chunks, published=published)
