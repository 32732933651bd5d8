kind: ablation
paper: Figure 3a
caption: >-
  SWAD's accuracy on CLEAR-10's domains 6 to 10 against the length of its zone, the last steps of
  training that it averages. ResNet-18, trained from scratch for 10,000 steps. ERM (IID) trains
  BatchNorm, as SWAD does, and ERM (FB) freezes it. Mean and standard deviation over seeds.
options: {setting: zone, label: Length of the zone (steps)}
dataset: clear10
model: resnet18
columns:
  - {label: 6-10, targets: 6-10}
groups:
  - label: SWAD
    rows:
      - {label: "100", method: erm+10k/swad+zone100}
      - {label: "500", method: erm+10k/swad+zone500}
      - {label: "1000", method: erm+10k/swad+zone1000}
      - {label: "2000", method: erm+10k/swad+zone2000}
      - {label: "3000", method: erm+10k/swad+zone3000}
      - {label: "5000", method: erm+10k/swad+zone5000}
      - {label: "7000", method: erm+10k/swad+zone7000}
      - {label: "10000", method: erm+10k/swad+zone10000}
  - label: ERM (IID)
    rows:
      - {label: ERM (IID), method: erm+10k/best}
  - label: ERM (FB)
    rows:
      - {label: ERM (FB), method: erm+10k+frozen/best}

cpu:
  caption: >-
    SWAD's accuracy against the length of its zone, the last steps of training that it averages, on
    the quick start's digits in place of CLEAR-10. A small CNN, trained for 1,000 steps. ERM (IID)
    trains BatchNorm, as SWAD does, and ERM (FB) freezes it. Mean and standard deviation over seeds.
  dataset: quickstart
  model: cnn
  columns:
    - {label: 60°, targets: "5"}
  groups:
    - label: SWAD
      rows:
        - {label: "10", method: erm+1k/swad+zone10}
        - {label: "100", method: erm+1k/swad+zone100}
        - {label: "300", method: erm+1k/swad+zone300}
        - {label: "700", method: erm+1k/swad+zone700}
        - {label: "1000", method: erm+1k/swad+zone1000}
    - label: ERM (IID)
      rows:
        - {label: ERM (IID), method: erm+1k/best}
    - label: ERM (FB)
      rows:
        - {label: ERM (FB), method: erm+1k+frozen/best}
