recipes:
  small-dda:
    when: {algorithm: dda}
    training: {steps: 40, evaluate_every: 10}
    algorithm: {layers: 1, hidden: [16], future_steps: 2}
