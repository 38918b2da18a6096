# conda env create -f environment.yml && conda activate det && make demo ENV=$CONDA_PREFIX
name: det
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pytorch=2.13.0
  - make
  - pip
  - pip:
      # The other versions are pinned once, in pyproject.toml.
      - --editable .[repro,test]
