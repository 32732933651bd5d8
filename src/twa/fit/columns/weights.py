"""The column of sample weights."""

import numpy as np

from twa.errors import UserError
from twa.fit.columns.numbers import read_numbers, units_in
from twa.fit.reading.description import Roles
from twa.fit.reading.table import Floats, Table, sample_of


def read_weights(table: Table, roles: Roles) -> Floats:
    assert roles.weight
    units = units_in(sample_of(table.column(roles.weight)))
    weights, _ = read_numbers(table, roles.weight, roles.decimal, units[0] if units else "")
    is_wrong = np.isnan(weights) | (weights < 0)
    if is_wrong.any():
        cells = table.quoted(roles.weight, is_wrong)
        raise UserError(f"Each row's weight must be a number from 0 up: see {cells}.")
    return weights
