caption: >-
  Accuracy (%) at telling a computer-science paper's arXiv category from its title, with a
  bag-of-words model trained on the years up to 2016. Not a benchmark of the paper.
dataset: arxiv-cs
model: bow
targets: "2017-2019"
columns:
  - {label: "2017", domain: "2017"}
  - {label: "2018", domain: "2018"}
  - {label: "2019", domain: "2019"}
  - {label: "2017-2019"}
groups:
  - rows:
      - {label: ERM (IID), method: erm/best}
      - {label: ERM (Last), method: erm/last}
      - {label: SWAD, method: erm/swad}
      - {label: Uniform, method: erm/uniform, control: true}
      - {label: TWA, method: erm/twa}
      - {label: TWA-E, method: erm/twa-e}
