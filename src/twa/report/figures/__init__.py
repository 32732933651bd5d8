"""A module for each kind of figure, with points() and draw()."""
