paper: Table 10
caption: >-
  Accuracy (%) on the future of Wild-Time's arXiv and HuffPost, with DistilBERT. Each column names
  its target years, and every earlier year is a source.
budgets: [paper]
model: distilbert
columns:
  - {heading: arXiv, label: "2020-2022", dataset: arxiv, targets: "2020-2022"}
  - {heading: arXiv, label: "2018-2022", dataset: arxiv, targets: "2018-2022"}
  - {heading: arXiv, label: "2016-2022", dataset: arxiv, targets: "2016-2022"}
  - {heading: HuffPost, label: "2017-2018", dataset: huffpost, targets: "2017-2018"}
  - {heading: HuffPost, label: "2016-2018", dataset: huffpost, targets: "2016-2018"}
  - {heading: HuffPost, label: "2015-2018", dataset: huffpost, targets: "2015-2018"}
groups:
  - rows:
      - label: ERM (IID)
        method: erm/best
        reported: [52.1 ± 0.6, 49.4 ± 0.2, 46.3 ± 1.1, 74.0 ± 0.5, 69.7 ± 0.3, 68.1 ± 1.2]
      - label: ERM (Last)
        method: erm/last
        reported: [52.0 ± 0.2, 49.0 ± 0.1, 46.9 ± 0.4, 73.7 ± 0.2, 69.6 ± 0.9, 66.7 ± 1.1]
      - label: SWAD
        method: erm/swad
        reported: [52.9 ± 0.1, 50.0 ± 0.1, 47.5 ± 0.1, 74.8 ± 0.1, 70.6 ± 0.5, 68.0 ± 0.6]
      - label: TWA
        method: erm/twa
        reported: [52.7 ± 0.1, 50.0 ± 0.1, 47.4 ± 0.1, 74.8 ± 0.3, 70.6 ± 0.5, 68.0 ± 0.7]
