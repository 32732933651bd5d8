recipes:
  small-gi:
    when: {algorithm: gi}
    training: {steps: 30, evaluate_every: 10}
    recording: {zone: 8}
    algorithm: {widths: [4, 4, 4, 4], blocks: 1, features: 16, dropout: 0.1, tuning_epochs: 4, ascent_steps: 2}
