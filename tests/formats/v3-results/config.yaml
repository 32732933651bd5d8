# The settings of the results beside this file, which commit cc73059 built.
device: cpu
seeds: 2
datasets:
  rgaussian: {count: 5, size: 30, last_size: 30}
recipes:
  stored:
    when: {dataset: rgaussian}
    training: {steps: 12, batch: 16, lr: 0.1, evaluate_every: 4}
    recording: {zone: 6, snapshots: 2}
    selector: {steps: 5, time2vec: 4, hidden: 4}
    experts:
      every: {steps: 2}
    flatness: {trials: 2, radii: [0, 1]}
    methods: [erm/best, erm/twa]
variants:
  tuned: {search: {training.lr: [0.01, 0.1]}}
strategies:
  auto: {origins: 1}
