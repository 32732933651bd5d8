"""What a run shows: progress and failures without Snakemake's bookkeeping, and then the results."""

import logging
import re
from pathlib import Path
from typing import Any

from twa.system import layout

_BOOKKEEPING = (
    "Select jobs to",
    "Execute ",
    "Finished jobid",
    "Provided resources: slot=",
    "RuleException:\nCalledProcessError",
)


def progress_and_failures(record: logging.LogRecord) -> bool:
    """A logging filter."""
    fields = vars(record)
    # A failed group names all its members, the finished ones too. The executor speaks for it.
    if fields.get("event") == "job_error" and not fields["indent"]:
        fields["event"] = None  # `quiet: rules` hides this event, but not a plain message.
        record.msg = _failure(fields)
    return not str(record.msg).startswith(_BOOKKEEPING)


def _failure(fields: dict[str, Any]) -> str:
    reason = (fields["rule_msg"] or "").partition("For further error details")[0].strip()
    place = ""
    if fields["log"]:
        log_file = re.sub(r" \(.*\)$", "", fields["log"][0])  # Snakemake appends a remark.
        place = f" in {Path(log_file).parent}"
    return f"The job {fields['rule_name']} failed{place}. {reason}".strip()


def closing_words(dag: Any) -> str:
    """The table or summary that was asked for, and where the results are."""
    of_named_rules = [file for job in dag.targetjobs if not job.output for file in job.input]
    targets = map(Path, [*sorted(dag.targetfiles), *of_named_rules])
    files = [file for file in targets if file.is_file()]
    if not files:
        return ""
    lines = [""]
    if shown := _file_to_show(files):
        lines.append(shown.read_text(encoding="utf-8"))
    lines.append("Results:")
    lines += dict.fromkeys(f"  {_with_all_formats(file)}" for file in files)
    return "\n".join(lines)


def _is_drawn(file: Path) -> bool:
    """Whether a file is one of our tables or figures, and not that of a user's rule."""
    return (file.parent / "jobs" / file.stem / layout.SETTINGS).exists()


def _file_to_show(files: list[Path]) -> Path | None:
    """The table if there is just one, or else the first summary."""
    drawn = filter(_is_drawn, files)
    tables = {file.with_suffix(".md") for file in drawn if file.parent.name == "tables"}
    if len(tables) == 1:
        return tables.pop()
    return next((file for file in files if file.name == layout.SUMMARY), None)


def _with_all_formats(file: Path) -> Path:
    formats = {"tables": ".{tex,md,csv}", "figures": ".{pdf,png,csv}"}
    return file.with_suffix(formats[file.parent.name]) if _is_drawn(file) else file
