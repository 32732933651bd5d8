"""A module for each way to train a network: its Settings and Trainer."""
