paper: Table 5
caption: >-
  Accuracy (%) on the future of CLEAR, with ResNet-50 pretrained by MoCo v2 on the unlabelled bucket
  0 (CB0). Each column names its target domains, and every earlier domain is a source.
budgets: [paper]
model: resnet50-cb0
stub: [Dataset, Method]
columns:
  - {label: D10, targets: "10"}
  - {label: D9-10, targets: "9-10"}
  - {label: D8-10, targets: "8-10"}
  - {label: D6-10, targets: "6-10"}
  - {label: D4-10, targets: "4-10"}
groups:
  - label: CLEAR-10
    dataset: clear10
    rows:
      - label: ERM (IID)
        method: erm/best
        reported: [92.3 ± 1.1, 91.3 ± 0.7, 91.6 ± 1.0, 89.2 ± 0.9, 85.9 ± 0.7]
      - label: SWAD + ERM
        method: erm/swad
        reported: [93.5 ± 0.4, 93.0 ± 0.3, 92.3 ± 0.6, 90.1 ± 1.0, 88.2 ± 0.6]
      - label: TWA + ERM
        method: erm/twa
        reported: [94.4 ± 0.4, 93.8 ± 0.3, 93.1 ± 0.2, 91.2 ± 0.3, 88.8 ± 0.2]
      - label: MIRO (IID)
        method: miro/best
        reported: [95.3 ± 0.5, 94.6 ± 0.4, 93.9 ± 0.9, 93.1 ± 0.4, 90.9 ± 1.1]
      - label: SWAD + MIRO
        method: miro/swad
        reported: [96.3 ± 0.2, 95.3 ± 0.3, 94.9 ± 0.7, 93.7 ± 0.7, 91.5 ± 1.0]
      - label: TWA + MIRO
        method: miro/twa
        reported: [96.3 ± 0.2, 95.9 ± 0.2, 95.3 ± 0.3, 94.3 ± 0.3, 92.5 ± 0.6]
  - label: CLEAR-100
    dataset: clear100
    rows:
      - label: ERM (IID)
        method: erm/best
        reported: [68.3 ± 0.3, 66.9 ± 0.7, 64.9 ± 1.4, 60.4 ± 0.5, 53.3 ± 0.9]
        damaged: &repeated
          all: these rows repeat Table 3's ERM (IID) and SWAD rows for ResNet-18
      - label: SWAD + ERM
        method: erm/swad
        reported: [69.4 ± 0.7, 67.3 ± 0.7, 65.6 ± 1.0, 61.5 ± 0.8, 53.7 ± 1.0]
        damaged: *repeated
      - label: TWA + ERM
        method: erm/twa
        reported: [69.4 ± 0.7, 67.3 ± 0.7, 65.6 ± 1.0, 61.5 ± 0.8, 53.7 ± 1.0]
        damaged: *repeated
      - label: MIRO (IID)
        method: miro/best
        reported: [81.7 ± 0.1, 80.5 ± 0.4, 79.1 ± 0.5, 75.7 ± 0.1, 70.7 ± 0.1]
      - label: SWAD + MIRO
        method: miro/swad
        reported: [83.0 ± 0.7, 82.7 ± 0.4, 80.1 ± 1.4, 77.7 ± 0.4, 73.0 ± 1.1]
      - label: TWA + MIRO
        method: miro/twa
        reported: [85.2 ± 0.3, 84.5 ± 0.3, 83.9 ± 0.2, 80.8 ± 0.2, 76.0 ± 0.1]
