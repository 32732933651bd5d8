"""A module for each kind of table, with build()."""
