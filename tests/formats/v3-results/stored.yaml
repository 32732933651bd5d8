caption: A table of every kind of result.
dataset: rgaussian
model: linear
targets: "5"
columns: [{label: Next}]
groups:
  - rows:
      - {label: ERM, method: erm/best}
      - {label: TWA, method: erm/twa}
      - {label: TWA-E, method: erm/twa-e}
      - {label: Auto, method: erm/auto}
      - {label: Tuned, method: erm+tuned/best}
