"""The shared suite: what must hold for every algorithm, model, dataset and strategy."""
