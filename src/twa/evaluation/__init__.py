"""Scoring a mixture on each domain. Only this package opens the targets."""
