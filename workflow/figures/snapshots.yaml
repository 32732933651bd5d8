kind: ablation
paper: Figure 3b
caption: >-
  TWA's accuracy on CLEAR-10's domains 6 to 10 against the number of snapshots. ResNet-18, trained
  from scratch for 10,000 steps. Uniform, the plain mean of the same snapshots, is a control that
  the paper does not have. Mean and standard deviation over seeds.
options: {setting: snapshots, label: Number of snapshots}
dataset: clear10
model: resnet18
columns:
  - {label: 6-10, targets: 6-10}
groups:
  - label: TWA
    rows:
      - {label: "1", method: erm+10k/twa+k1}
      - {label: "2", method: erm+10k/twa+k2}
      - {label: "5", method: erm+10k/twa+k5}
      - {label: "10", method: erm+10k/twa+k10}
      - {label: "15", method: erm+10k/twa+k15}
      - {label: "20", method: erm+10k/twa+k20}
  - label: Uniform
    rows:
      - {label: "1", method: erm+10k/uniform+k1}
      - {label: "2", method: erm+10k/uniform+k2}
      - {label: "5", method: erm+10k/uniform+k5}
      - {label: "10", method: erm+10k/uniform+k10}
      - {label: "15", method: erm+10k/uniform+k15}
      - {label: "20", method: erm+10k/uniform+k20}

cpu:
  caption: >-
    TWA's accuracy against the number of snapshots, on the quick start's digits in place of
    CLEAR-10. A small CNN, trained for 1,000 steps. Uniform, the plain mean of the same snapshots,
    is a control that the paper does not have. Mean and standard deviation over seeds.
  dataset: quickstart
  model: cnn
  columns:
    - {label: 60°, targets: "5"}
  groups:
    - label: TWA
      rows:
        - {label: "1", method: erm+1k/twa+k1}
        - {label: "2", method: erm+1k/twa+k2}
        - {label: "5", method: erm+1k/twa+k5}
        - {label: "10", method: erm+1k/twa+k10}
        - {label: "20", method: erm+1k/twa+k20}
    - label: Uniform
      rows:
        - {label: "1", method: erm+1k/uniform+k1}
        - {label: "2", method: erm+1k/uniform+k2}
        - {label: "5", method: erm+1k/uniform+k5}
        - {label: "10", method: erm+1k/uniform+k10}
        - {label: "20", method: erm+1k/uniform+k20}
