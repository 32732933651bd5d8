"""A module for each way to turn a training into weights for a time: Settings and fit()."""
