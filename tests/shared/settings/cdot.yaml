recipes:
  small-cdot:
    when: {algorithm: cdot}
    algorithm: {iterations: 2, sinkhorn_iterations: 10}
