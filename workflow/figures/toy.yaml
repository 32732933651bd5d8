kind: toy
paper: Figure 5
caption: >-
  One run of the toy experiment: each time's points, with the decision boundaries of TWA, using the
  selector of least degree, and of the stationary average of the same snapshots. The teeth are on
  the side predicted positive. Under each panel are the accuracies, the stationary average's first.
files: [toy/seed0/toy.json]
