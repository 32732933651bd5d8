"""A module for each kind of figure.

Each has `points(measured)`, the table that becomes the CSV, and `draw(figure, points, measured)`.
It may add sentences to the caption with `findings(points, measured)`, and warnings, which are also
printed under the picture, with `notes(points, measured)`.
"""
