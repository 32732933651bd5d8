"""The flatness Monte-Carlo of appendix D.6: how loss grows as weights move at random."""
