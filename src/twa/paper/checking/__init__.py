"""`twa check`: the checks that every algorithm, model, dataset and strategy must pass."""
