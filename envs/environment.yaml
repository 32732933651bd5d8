# For conda users and `--sdm conda`, written by envs/pin.
name: twa
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - charset-normalizer==3.5.3
      - filelock==4.7.0
      - gdown==7.0.0
      - h5py==3.16.0
      - huggingface-hub==2.8.0
      - jinja2==3.1.6
      - matplotlib==3.11.2
      - mlxtend==0.25.0
      - numpy==2.4.6
      - pandas==3.1.2
      - pillow==13.0.0
      - pot==0.9.7.post1
      - pyarrow==27.0.0
      - pydantic==2.14.4
      - pygments==2.21.1
      - pylatexenc==2.11
      - python-calamine==0.11.0
      - python-dateutil==4.0.0
      - pyyaml==6.0.5
      - requests==2.34.2
      - safetensors==0.8.0
      - scipy==1.17.1
      - snakemake==9.27.2
      - snakemake-executor-plugin-slurm==2.8.0
      - statsmodels==0.15.0
      - tabulate==0.10.0
      - tokenizers==0.23.3
      - torch==2.14.1
      - torchvision==0.29.1
      - transformers==5.27.1
