caption: >-
  Accuracy (%) on the last two weeks of Elec2, the electricity market of New South Wales, with an
  MLP trained on the 40 fortnights before them. Not a benchmark of the paper.
dataset: elec2
model: mlp
columns:
  - {label: D41, targets: "41"}
groups:
  - rows:
      - {label: ERM (IID), method: erm/best}
      - {label: ERM (Last), method: erm/last}
      - {label: SWAD, method: erm/swad}
      - {label: Uniform, method: erm/uniform, control: true}
      - {label: TWA, method: erm/twa}
      - {label: TWA-E, method: erm/twa-e}
