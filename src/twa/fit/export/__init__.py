"""The export: a fitted model in a file that runs without this package.

`writing` makes the file. A zip carries `model` and `command`, with every module that they import,
as `bundling` finds them. Those modules may need only the libraries that `model` lists.
"""
