"""A module for each backbone: its Settings and build()."""
