algorithms:
  pcida: {hidden: [16]}
