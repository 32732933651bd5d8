paper: Table 11
kind: cost
caption: >-
  Time in hours, on each benchmark's split with the most sources. TWA Cost is fitting the selector,
  and Total Cost adds the training.
method: erm/twa
incomparable: the published times are those of a Tesla V100
stub: ["", Model]
options: {unit: hours}
columns:
  - {heading: CLEAR-10, label: ResNet-18, dataset: clear10, model: resnet18, targets: "10"}
  - {heading: CLEAR-10, label: ResNet-50, dataset: clear10, model: resnet50, targets: "10"}
  - {heading: CLEAR-100, label: ResNet-18, dataset: clear100, model: resnet18, targets: "10"}
  - {heading: CLEAR-100, label: ResNet-50, dataset: clear100, model: resnet50, targets: "10"}
  - {heading: Yearbook, label: ResNet-18, dataset: yearbook, model: resnet18, targets: "1980-2013"}
  - {heading: FMoW-Time, label: ResNet-50, dataset: fmow, model: resnet50-imagenet, targets: "2017"}
groups:
  - rows:
      - {label: TWA Cost, reported: [0.2, 0.4, 0.2, 0.4, 0.1, 0.6]}
      - {label: Total Cost, reported: [1.9, 3.1, 8.4, 10.6, 0.5, 4.8]}
      - {label: TWA Proportion, reported: [10.5%, 12.9%, 2.4%, 3.8%, 20.0%, 12.5%]}

cpu:
  caption: >-
    Time in seconds on the quick start's digits, which stand in for the paper's benchmarks. TWA Cost
    is fitting the selector, and Total Cost adds the training.
  options: {unit: seconds}
  columns:
    - {heading: Quick start, label: CNN, dataset: quickstart, model: cnn, targets: "5"}
  groups:
    - rows: [{label: TWA Cost}, {label: Total Cost}, {label: TWA Proportion}]
