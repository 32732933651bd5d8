kind: toy_snapshots
paper: Figure 6 (left)
caption: >-
  The snapshots of one run of the toy experiment, and their mean, as weight vectors. Each decision
  boundary is perpendicular to its vector. Training clips the weights to the dotted circle.
files: [toy/seed0/toy.json]
