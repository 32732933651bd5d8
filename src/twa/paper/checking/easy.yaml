# The easy task of `twa check`, which overrides the user's config.
datasets:
  check-images: {module: twa.paper.checking.easy_data, inputs: images}
  check-photos: {module: twa.paper.checking.easy_data, inputs: images, side: 32, channels: 3}
  check-features: {module: twa.paper.checking.easy_data, inputs: features}
  check-text: {module: twa.paper.checking.easy_data, inputs: text}

models:
  check-images: {module: cnn, widths: [8, 16]}
  check-pretrained: {module: twa.paper.checking.fake_pretrained, widths: [8, 16]}
  check-features: {module: mlp, hidden: [16]}
  check-text: {module: bow}

recipes:
  check:
    training:
      {steps: 60, batch: 32, lr: 0.01, evaluate_every: 5, deterministic: true, precision: float32}
    recording: {zone: 20, snapshots: 4}
    selector: {steps: 20}
    experts:
      every: {steps: 5}

  # Built-in algorithms whose own sizes are too large for so small a task.
  check-cdot:
    when: {algorithm: cdot}
    algorithm: {iterations: 2, sinkhorn_iterations: 10}
  check-cida:  # At the full weight and this rate the game oscillates, and rounding decides its end.
    when: {algorithm: cida}
    algorithm: {hidden: [16], weight: 0.2}
  check-dda:
    when: {algorithm: dda}
    training: {steps: 40, evaluate_every: 10}
    algorithm: {layers: 1, hidden: [16], future_steps: 2}
  check-eaml:
    when: {algorithm: eaml}
    training: {steps: 40, evaluate_every: 10}
    algorithm: {stream: 3, inner_steps: 1}
  check-evos:  # The authors' rate for digits. At 0.01 the forecast runs away.
    when: {algorithm: evos}
    training: {lr: 0.001}
  check-gi:
    when: {algorithm: gi}
    training: {steps: 30, evaluate_every: 10}
    recording: {zone: 8}
    algorithm:
      {widths: [4, 4, 4, 4], blocks: 1, features: 16, dropout: 0.1, tuning_epochs: 4, ascent_steps: 2}
  check-lssae:
    when: {algorithm: lssae}
    training: {steps: 40, evaluate_every: 10}
    algorithm: {latent: 4, decoder: [4, 4, 4]}
  check-pcida:
    when: {algorithm: pcida}
    algorithm: {hidden: [16]}
