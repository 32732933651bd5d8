"""Limits on the size of a table, which is held in memory while it is prepared."""

from twa.errors import UserError

BYTES = 4 * 2**30
"""The size of all files together, and of each once unpacked."""
CELLS = 500_000_000
COLUMNS = 10_000
LINE = 2**26
"""The characters in one line of CSV."""
CLASSES = 2_000
PERIODS = 1_000
CLASSES_FOR_TREES = 30
"""The most classes for which trees are fitted, since each class needs its own."""


def check(count: int, limit: int, things: str, advice: str) -> None:
    if count > limit:
        raise UserError(f"There are over {limit:,} {things}, which is the limit. {advice}")


def check_size(rows: int, columns: int, where: object) -> None:
    check(columns, COLUMNS, f"columns in {where}", "Leave some out.")
    check_cells(rows * columns, where)


def check_cells(cells: int, where: object) -> None:
    check(cells, CELLS, f"cells in {where}", "Take a sample of the rows.")


def check_bytes(size: int, where: object) -> None:
    check(size, BYTES, f"bytes in {where} once unpacked", "Take a sample of the rows.")
