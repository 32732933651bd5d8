kind: over_time
caption: >-
  The quick start's digits turn by 15° a domain. Left: accuracy on the held-out part of each source
  and on the target, as mean and standard deviation over seeds. Right: the coefficients that the
  selectors of the first seed give at each domain's time.
dataset: quickstart
model: cnn
columns:
  - {label: 60°, targets: "5"}
groups:
  - rows:
      - {label: ERM (Last), method: erm/last}
      - {label: ERM (IID), method: erm/best}
      - {label: SWAD, method: erm/swad}
      - {label: Uniform, method: erm/uniform}
      - {label: TWA, method: erm/twa}
      - {label: TWA-E, method: erm/twa-e}
