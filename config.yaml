# Change settings here, in an untracked config.local.yaml, or with --config KEY=VALUE.
# docs/configuration.md lists every key.

results: results
downloads: downloads
budget: paper  # what `figures`, `tables` and `paper` stand for: paper or cpu
seeds: 3  # a count, or a list such as [0, 7]
device: auto

datasets:
  quickstart: {count: 5, degrees: 15}
  rmnist10: {module: rmnist, degrees: 10}
  rmnist15: {module: rmnist, degrees: 15}
  rmnist20: {module: rmnist, degrees: 20}
  rmnist30: {module: rmnist, degrees: 30}
  rmnist-drain: {}
  rgaussian: {}
  elec2: {}
  arxiv-cs: {}

models:
  cnn: {widths: [16, 32, 64]}
  mlp: {hidden: [128, 128]}
  linear: {module: mlp, hidden: []}
  resnet18: {module: resnet, depth: 18}
  resnet50: {module: resnet, depth: 50}
  mnist-cnn: {widths: [64, 128, 128, 128]}  # Table 7's digits
  wide-resnet: {widths: [32, 64, 128]}  # Table 7's portraits
  drain-cnn: {widths: [16, 32, 64, 128]}  # Table 13
  bow: {vocabulary: 30000}

# A run takes every recipe whose `when` it matches, later ones over earlier ones.
recipes:
  common:  # appendix B.1 and C.1
    training: {steps: 1000, batch: 64, optimizer: adam, lr: 1.0e-3, validation: 0.2}
    recording: {zone: 1500, snapshots: 10}
    selector: {steps: 2000, batch: 32, lr: 3.0e-3, time2vec: 128, hidden: 64}
    experts:
      every: {steps: 2000}
    flatness: {trials: 50, radii: [0, 5, 10, 15, 20, 25, 30, 35, 40, 45, 50, 55, 60]}  # D.6
    methods: [erm/best, erm/last, erm/swad, erm/uniform, erm/twa]

  quickstart:
    when: {dataset: quickstart}
    training: {steps: 1000, batch: 64, lr: 3.0e-3, evaluate_every: 50}
    recording: {zone: 500}
    experts:
      every: {steps: 200}
    flatness: {radii: [0, 2, 4, 6, 8], trials_per_job: 50}
    methods: [erm/last, erm/best, erm/swad, erm/uniform, erm/twa, erm/twa-e]
    resources: {memory_gb: 2, hours: 0.25}

  cpu:
    when: {budget: cpu}
    resources: {gpus: 0, threads: 1, memory_gb: 4, hours: 1}

# Further changes, written after a plus in a path: erm+frozen, twa+k5.
variants:
  frozen:
    training: {frozen_batchnorm: true}
  # Section 4.3: one training records what every length of zone and count of snapshots needs.
  10k:
    training: {steps: 10000}
    recording: {snapshots: 20, tails: [100, 500, 1000, 2000, 3000, 5000, 7000, 10000]}
  1k:
    training: {steps: 1000}
    recording: {snapshots: 20, tails: [10, 100, 300, 700, 1000]}
  k1: {strategy: {snapshots: 1}}
  k2: {strategy: {snapshots: 2}}
  k5: {strategy: {snapshots: 5}}
  k10: {strategy: {snapshots: 10}}
  k15: {strategy: {snapshots: 15}}
  k20: {strategy: {snapshots: 20}}
  zone10: {strategy: {zone: 10}}
  zone100: {strategy: {zone: 100}}
  zone300: {strategy: {zone: 300}}
  zone500: {strategy: {zone: 500}}
  zone700: {strategy: {zone: 700}}
  zone1000: {strategy: {zone: 1000}}
  zone2000: {strategy: {zone: 2000}}
  zone3000: {strategy: {zone: 3000}}
  zone5000: {strategy: {zone: 5000}}
  zone7000: {strategy: {zone: 7000}}
  zone10000: {strategy: {zone: 10000}}
