"""A module for each data source: its Settings and read()."""
