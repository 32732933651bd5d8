recipes:
  small-lssae:
    when: {algorithm: lssae}
    training: {steps: 40, evaluate_every: 10}
    algorithm: {latent: 4, decoder: [4, 4, 4]}
