paper: Table 6
caption: >-
  Accuracy (%) on the future of FMoW-Time, with ResNet-50 pretrained on ImageNet. Each column names
  its target years, and every earlier year is a source.
budgets: [paper]
dataset: fmow
model: resnet50-imagenet
columns:
  - {label: "2017", targets: "2017"}
  - {label: "2016-2017", targets: "2016-2017"}
  - {label: "2015-2017", targets: "2015-2017"}
groups:
  - rows:
      - label: ERM (IID)
        method: erm/best
        reported: [63.5 ± 0.9, 50.1 ± 1.6, 53.7 ± 1.0]
      - label: SWAD + ERM
        method: erm/swad
        reported: [66.1 ± 0.6, 48.9 ± 0.6, 55.1 ± 0.1]
      - label: TWA + ERM
        method: erm/twa
        reported: [69.5 ± 0.9, 51.5 ± 0.3, 53.8 ± 0.3]
      - label: MIRO (IID)
        method: miro/best
        reported: [64.5 ± 1.9, 49.2 ± 0.5, 54.9 ± 1.4]
      - label: SWAD + MIRO
        method: miro/swad
        reported: [67.1 ± 1.1, 49.9 ± 1.3, 55.3 ± 0.5]
      - label: TWA + MIRO
        method: miro/twa
        reported: [67.0 ± 2.7, 51.0 ± 1.5, 57.4 ± 0.2]
