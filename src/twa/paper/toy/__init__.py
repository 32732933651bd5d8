"""The toy experiment of appendix E, in NumPy and SciPy alone."""
