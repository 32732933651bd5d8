"""Captions and labels for `snakemake --report`."""

import re
from collections.abc import Mapping
from pathlib import Path


def as_rst(file: str) -> str:
    """A caption file's text, escaped for reStructuredText. Empty if the file does not exist."""
    text = Path(file).read_text(encoding="utf-8") if Path(file).exists() else ""
    return re.sub(r"([^\w\s]|_)", r"\\\1", " ".join(text.split()))


def labels(wildcards: Mapping[str, str]) -> dict[str, str]:
    """The labels of an output in Snakemake's report, from its rule's wildcards."""
    return {
        "name": wildcards.get("name") or "report",
        "budget": "cpu" if wildcards["budget"] else "paper",
        "results": "partial" if wildcards["partial"] else "all",
    }
