"""The meaning of a table's columns: its times, periods, labels and inputs.

Fitting starts at `overview`. New rows are read by `schema` and `times`, which an export carries.
"""
