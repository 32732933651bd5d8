"""A table in Markdown, aligned so that it also reads well in a terminal."""

import re
import textwrap

from tabulate import tabulate

from twa.paper.report.table import ResultTable


def to_markdown(table: ResultTable) -> str:
    header = [*table.stub, *(f"{heading} {label}".strip() for heading, label in table.columns)]
    rows = []
    for line in table.lines():
        texts = [_escaped(text) for text in (line.label, *line.texts)]
        for index, text in enumerate(texts):
            if text and line.is_reported:
                texts[index] = f"*{text}*"
            elif index and line.bold[index - 1]:
                texts[index] = f"**{text}**"
        rows.append([_escaped(line.group), *texts])
    skipped = 0 if table.has_groups else 1
    grid = tabulate(
        [row[skipped:] for row in rows],
        [_escaped(text) for text in header[skipped:]],
        tablefmt="pipe",
        disable_numparse=True,
    )
    caption = textwrap.fill(_escaped(table.full_caption()), 100, break_on_hyphens=False)
    return f"{grid}\n\n{caption}\n"


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>|&$~#]|\b_|_\b)", r"\\\1", " ".join(text.split()))
