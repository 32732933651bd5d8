"""Captions and labels for `snakemake --report`."""

import re
from collections.abc import Mapping
from pathlib import Path


def restructured(file: str) -> str:
    """A rendered caption as reStructuredText in which text stays text. Empty until it exists."""
    text = Path(file).read_text(encoding="utf-8") if Path(file).exists() else ""
    return re.sub(r"([^\w\s]|_)", r"\\\1", " ".join(text.split()))


def labels(wildcards: Mapping[str, str]) -> dict[str, str]:
    return {
        "name": wildcards.get("name") or "report",
        "budget": "cpu" if wildcards["budget"] else "paper",
        "results": "partial" if wildcards["partial"] else "all",
    }
