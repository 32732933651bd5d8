paper: Table 12
caption: >-
  Accuracy (%) on each future domain of CLEAR, after training ResNet-18 (R18) or ResNet-50 (R50)
  from scratch on domains 1 to 5.
budgets: [paper]
targets: "6-10"
stub: ["Dataset, model", Method]
columns:
  - {label: D6, domain: "6"}
  - {label: D7, domain: "7"}
  - {label: D8, domain: "8"}
  - {label: D9, domain: "9"}
  - {label: D10, domain: "10"}
  - {label: D6-10}
groups:
  - label: CLEAR-10, R18
    dataset: clear10
    model: resnet18
    rows:
      - label: ERM (Last)
        method: erm/last
        reported: [79.9, 79.8, 79.2, 79.1, 78.5, 79.3]
        damaged: &differs
          D6-10: these means differ from those of the same set-up in Tables 2 and 3
      - label: SWAD
        method: erm/swad
        reported: [81.3, 80.6, 81.7, 81.5, 82.0, 81.4]
        damaged: *differs
      - label: TWA
        method: erm/twa
        reported: [82.6, 82.4, 83.2, 82.9, 83.8, 83.0]
  - label: CLEAR-10, R50
    dataset: clear10
    model: resnet50
    rows:
      - label: ERM (Last)
        method: erm/last
        reported: [80.9, 81.0, 80.4, 80.3, 80.0, 80.5]
        damaged: *differs
      - label: SWAD
        method: erm/swad
        reported: [82.3, 81.4, 82.6, 81.8, 82.6, 82.1]
        damaged: *differs
      - label: TWA
        method: erm/twa
        reported: [84.1, 83.4, 84.5, 83.7, 84.5, 84.0]
  - label: CLEAR-100, R18
    dataset: clear100
    model: resnet18
    rows:
      - label: ERM (Last)
        method: erm/last
        reported: [60.8, 61.5, 59.5, 57.8, 59.9, 59.9]
        damaged: *differs
      - label: SWAD
        method: erm/swad
        reported: [61.0, 60.9, 60.8, 60.3, 60.5, 60.7]
        damaged: *differs
      - label: TWA
        method: erm/twa
        reported: [64.1, 64.1, 64.0, 63.6, 63.2, 63.8]
        damaged: *differs
  - label: CLEAR-100, R50
    dataset: clear100
    model: resnet50
    rows:
      - label: ERM (Last)
        method: erm/last
        reported: [64.4, 65.3, 63.6, 62.3, 63.3, 63.8]
        damaged: *differs
      - label: SWAD
        method: erm/swad
        reported: [65.9, 66.0, 65.2, 64.3, 64.6, 65.2]
      - label: TWA
        method: erm/twa
        reported: [68.4, 68.2, 67.9, 67.7, 67.3, 67.9]
        damaged: *differs
