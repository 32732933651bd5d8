paper: Table 4
caption: >-
  Accuracy (%) on the future of Yearbook, with ResNet-18 trained from scratch. Each column names its
  target years, and every earlier year is a source.
budgets: [paper]
dataset: yearbook
model: resnet18
columns:
  - {label: "1980-2013", targets: "1980-2013"}
  - {label: "1970-2013", targets: "1970-2013"}
  - {label: "1960-2013", targets: "1960-2013"}
groups:
  - rows:
      - label: ERM (IID)
        method: erm/best
        reported: [92.4 ± 0.7, 83.3 ± 0.8, 82.6 ± 2.3]
      - label: ERM (Last)
        method: erm/last
        reported: [92.0 ± 0.8, 84.3 ± 2.0, 81.7 ± 0.8]
      - label: CIDA
        method: cida/best
        reported: [92.2 ± 1.2, 82.7 ± 5.0, 75.0 ± 5.4]
      - label: PCIDA
        method: pcida/best
        reported: [92.1 ± 1.2, 85.6 ± 3.9, 74.5 ± 6.7]
      - label: SWAD
        method: erm/swad
        reported: [93.6 ± 0.7, 85.3 ± 1.7, 81.1 ± 2.4]
      - label: TWA
        method: erm/twa
        reported: [93.5 ± 0.5, 85.7 ± 0.8, 83.2 ± 0.9]
