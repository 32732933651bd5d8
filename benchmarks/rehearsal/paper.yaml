# What the rehearsal of the paper changes: sizes and lengths. The image networks, the ways of
# batching and the choice of which jobs get a GPU stay as they are.
seeds: 1

datasets:
  clear10: {size: 20}
  clear100: {size: 20}
  fmow: {size: 16}
  rmnist10: {size: 10}
  rmnist15: {size: 10}
  rmnist20: {size: 10}
  rmnist30: {size: 10}
  rmnist-drain: {size: 20}
  rgaussian: {size: 20, last_size: 20}

recipes:
  rehearsal:
    training: {steps: 3, evaluate_every: 2}
    recording: {zone: 2, snapshots: 2}
    selector: {steps: 2, batch: 4}
    experts:
      every: {steps: 1}
    flatness: {trials: 2, radii: [0, 5]}
    resources: {threads: 1}
  rehearsal-photos:
    when: {dataset: [clear10, clear100, fmow]}
    training: {batch_per_source: 2, crop: 16}
  rehearsal-time-aware-baselines:
    when: {dataset: [clear10, clear100, yearbook], algorithm: [cida, pcida, adagraph]}
    training: {batch: 8}
  rehearsal-dda-setting:
    when: {dataset: [rmnist10, rmnist15, rmnist20, rmnist30, rgaussian, portraits]}
    training: {batch_per_domain: 2}
  rehearsal-drain-setting:
    when: {dataset: rmnist-drain}
    training: {batch: 8}
  rehearsal-dda-drain-setting:
    when: {dataset: rmnist-drain, algorithm: dda}
    training: {batch_per_domain: 2}
  rehearsal-cdot:
    when: {algorithm: cdot}
    algorithm: {iterations: 1, sinkhorn_iterations: 5}
  rehearsal-dda:
    when: {algorithm: dda}
    algorithm: {inner_steps: 1, future_steps: 2}
  rehearsal-eaml:
    when: {algorithm: eaml}
    algorithm: {stream: 3, inner_steps: 1}
  rehearsal-gi:
    when: {algorithm: gi}
    algorithm: {tuning_epochs: 1, ascent_steps: 1}

# Figure 3 needs twenty snapshots, and a length of its own for each zone.
variants:
  10k:
    training: {steps: 20, evaluate_every: 10}
    recording: {zone: 20, tails: [1, 2, 4, 6, 8, 10, 14, 20]}
  zone100: {strategy: {zone: 1}}
  zone500: {strategy: {zone: 2}}
  zone1000: {strategy: {zone: 4}}
  zone2000: {strategy: {zone: 6}}
  zone3000: {strategy: {zone: 8}}
  zone5000: {strategy: {zone: 10}}
  zone7000: {strategy: {zone: 14}}
  zone10000: {strategy: {zone: 20}}

toy:
  training: {steps: 200, zone: 50}
  selector: {restarts: 2}
