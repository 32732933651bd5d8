kind: flatness
paper: Figure 4
caption: >-
  The expected change of held-out cross-entropy when ResNet-18's weights take a random step of a
  given length, on CLEAR-10's past and future domains. Lower is flatter. TWA's weights are those
  for each domain's time, and all methods take the same steps.
options: {reported_trials: 50}
dataset: clear10
model: resnet18
columns:
  - {label: 6-10, targets: 6-10}
groups:
  - rows:
      - {label: ERM (IID), method: erm/best}
      - {label: SWAD, method: erm/swad}
      - {label: TWA, method: erm/twa}
files:
  - "{budget}runs/clear10/resnet18/6-10/erm/seed{seed}/best/flatness/flatness.csv"
  - "{budget}runs/clear10/resnet18/6-10/erm/seed{seed}/swad/flatness/flatness.csv"
  - "{budget}runs/clear10/resnet18/6-10/erm/seed{seed}/twa/flatness/flatness.csv"

cpu:
  caption: >-
    The expected change of held-out cross-entropy when a small CNN's weights take a random step of
    a given length, on the quick start's digits in place of CLEAR-10. Lower is flatter. TWA's
    weights are those for each domain's time, and all methods take the same steps.
  dataset: quickstart
  model: cnn
  columns:
    - {label: 60°, targets: "5"}
  # The ablations' training, which is the quick start's with more recordings.
  groups:
    - rows:
        - {label: ERM (IID), method: erm+1k/best}
        - {label: SWAD, method: erm+1k/swad}
        - {label: TWA, method: erm+1k/twa+k10}
  files:
    - "{budget}runs/quickstart/cnn/5/erm+1k/seed{seed}/best/flatness/flatness.csv"
    - "{budget}runs/quickstart/cnn/5/erm+1k/seed{seed}/swad/flatness/flatness.csv"
    - "{budget}runs/quickstart/cnn/5/erm+1k/seed{seed}/twa+k10/flatness/flatness.csv"
