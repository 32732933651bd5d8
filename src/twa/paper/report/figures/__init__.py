"""The kinds of figure.

Each is a module with `points(measurements)`, the table that becomes the CSV, and
`draw(figure, points, measurements)`. It may add sentences to the caption with
`findings(points, measurements)`, and warnings, which are also printed under the image, with
`notes(points, measurements)`.
"""
