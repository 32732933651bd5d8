models:
  tiny: {module: plugins.pretrained_cnn}
