kind: complexity
paper: Figure 6 (right)
caption: >-
  The toy's gap between future and past linear loss against the temporal complexity of its class of
  selectors, for each seed and each degree of the selector's polynomial, with the least-squares line.
options: {reported_r: 0.703}
files:
  - toy/seed0/toy.json
  - toy/seed1/toy.json
  - toy/seed2/toy.json
  - toy/seed3/toy.json
  - toy/seed4/toy.json
