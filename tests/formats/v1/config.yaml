seeds: 1
device: cpu
datasets:
  rgaussian: {count: 4, size: 20, last_size: 20}
recipes:
  tiny:
    training: {steps: 6, batch: 8, lr: 0.1, evaluate_every: 3}
    recording: {zone: 3, snapshots: 2}
    selector: {steps: 3, time2vec: 4, hidden: 2}
