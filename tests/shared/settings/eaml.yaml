recipes:
  small-eaml:
    when: {algorithm: eaml}
    training: {steps: 40, evaluate_every: 10}
    algorithm: {stream: 3, inner_steps: 1}
