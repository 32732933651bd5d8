# At the full weight and this rate the game oscillates, and rounding decides where it ends.
algorithms:
  cida: {hidden: [16], weight: 0.2}
