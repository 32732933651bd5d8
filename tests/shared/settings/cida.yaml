algorithms:
  cida: {hidden: [16]}
