# Every profile runs this file with its own params.yaml. DVC cannot include one file in another, so
# profiles/cpu/dvc.yaml is a copy, and a test keeps the two alike.
# Outputs persist, so that a stage that cannot run (no GPU, no data) deletes nothing.
vars:
  - planted: {}
  - chapters: {}

stages:
  # It stands between training and the code that only hands training its inputs.
  inputs:
    cmd: python -m det.io.fingerprints
    deps:
      - params.yaml
      - ${root}/profiles/cpu/params.yaml
      - ${root}/det/__init__.py
      - ${root}/det/arms.py
      - ${root}/det/core
      - ${root}/det/graph
      - ${root}/det/io
      - ${root}/det/kg
      - ${root}/det/nn
      - ${root}/det/node
      - ${root}/det/pipeline
      - ${root}/det/plus
    outs:
      - ${root}/results/${profile}/inputs.json: &in-git
          cache: false
          persist: true

  kg:
    foreach: ${kg}
    do:
      cmd: python -m det.pipeline kg kg ${key}
      deps:
        - ${root}/det/core
        - ${root}/det/nn
        - ${root}/det/pipeline
        - ${root}/det/kg
        - ${root}/notebooks/kg.ipynb
      params:
        - device
        - kg.${key}
        - ${root}/results/${profile}/inputs.json: ["kg.${key}"]
      outs: &results
        - ${root}/results/${profile}/records/${key}.json: *in-git
        - ${root}/results/metrics/${profile}/${key}.json: *in-git
        - ${root}/results/curves/${profile}/${key}.csv: *in-git

  node:
    foreach: ${node}
    do:
      cmd: python -m det.pipeline node node ${key}
      deps:
        - ${root}/det/core
        - ${root}/det/nn
        - ${root}/det/pipeline
        - ${root}/det/node
        - ${root}/notebooks/node.ipynb
      params:
        - device
        - node.${key}
        - ${root}/results/${profile}/inputs.json: ["node.${key}"]
      outs: *results

  graph:
    foreach: ${graph}
    do:
      cmd: python -m det.pipeline graph graph ${key}
      deps:
        - ${root}/det/core
        - ${root}/det/nn
        - ${root}/det/pipeline
        - ${root}/det/graph
        - ${root}/notebooks/graph.ipynb
      params:
        - device
        - graph.${key}
        - ${root}/results/${profile}/inputs.json: ["graph.${key}"]
      outs: *results

  # Full PCQM4M takes days, so only the entries listed under run_pcqm4m become stages.
  pcqm4m:
    foreach: ${run_pcqm4m}
    do:
      cmd: python -m det.pipeline graph pcqm4m ${item}
      deps:
        - ${root}/det/core
        - ${root}/det/nn
        - ${root}/det/pipeline
        - ${root}/det/graph
        - ${root}/notebooks/graph.ipynb
      params:
        - device
        - pcqm4m.${item}
        - ${root}/results/${profile}/inputs.json: ["pcqm4m.${item}"]
      outs:
        - ${root}/results/${profile}/records/${item}.json: *in-git
        - ${root}/results/metrics/${profile}/${item}.json: *in-git
        - ${root}/results/curves/${profile}/${item}.csv: *in-git

  # The positive control: graphs on which only a remote relative holds the answer.
  planted:
    foreach: ${planted}
    do:
      cmd: python -m det.pipeline planted planted ${key}
      deps:
        - ${root}/det/core
        - ${root}/det/nn
        - ${root}/det/pipeline
        - ${root}/det/kg
        - ${root}/det/node
        - ${root}/det/studies
        - ${root}/notebooks/planted.ipynb
      params:
        - device
        - planted.${key}
        - ${root}/results/${profile}/inputs.json: ["planted.${key}"]
      outs: &record
        - ${root}/results/${profile}/records/${key}.json: *in-git

  # A user's dataset: DET and its ablations, again whenever the data or its readers change.
  own:
    foreach: ${own}
    do:
      cmd: python -m det.pipeline ${item.task} own ${key}
      deps:
        - ${root}/det/core
        - ${root}/det/nn
        - ${root}/det/pipeline
        - ${root}/det/${item.task}
        - ${root}/det/__init__.py
        - ${root}/det/arms.py
        - ${root}/det/io
        - ${root}/det/plus
        - ${root}/${item.data}
        - ${root}/notebooks/${item.task}.ipynb
      params:
        - device
        - own.${key}
      outs:
        - ${root}/results/${profile}/records/${key}: *in-git
        - ${root}/results/metrics/${profile}/${key}: *in-git
        - ${root}/results/curves/${profile}/${key}: *in-git

  hops:
    foreach: ${hops}
    do:
      cmd: python -m det.pipeline hops hops ${key}
      deps:
        - ${root}/det/core
        - ${root}/det/nn
        - ${root}/det/pipeline
        - ${root}/det/kg
        - ${root}/det/studies
        - ${root}/notebooks/hops.ipynb
      params:
        - device
        - hops.${key}
        - ${root}/results/${profile}/inputs.json: ["hops.${key}"]
      outs: *record

  timing:
    foreach: ${timing}
    do:
      cmd: python -m det.pipeline timing timing ${key}
      deps:
        - ${root}/det/core
        - ${root}/det/nn
        - ${root}/det/pipeline
        - ${root}/det/${item.task}
        - ${root}/det/studies
        - ${root}/notebooks/timing.ipynb
      params:
        - device
        - timing.${key}
        - ${root}/results/${profile}/inputs.json: ["timing.${key}"]
      outs: *record

  # A chapter is its own output, so an edit to it makes it stale.
  chapter:
    foreach: ${chapters}
    do:
      cmd: python -m det.report chapter ${key}
      deps:
        - ${root}/det
        - ${root}/results/${profile}/records
      outs:
        - ${root}/notebooks/paper/${key}.ipynb: *in-git

  # The report is made from the records of all profiles, but DVC lets only one pipeline own a file. So the cpu
  # profile has `report`, and the gpu profile has `refresh`: the same command, with no declared outputs.
  report:
    foreach: ${report}
    do:
      cmd: python -m det.report build
      deps: &report-inputs
        - ${root}/det
        - ${root}/notebooks/paper
        - ${root}/notebooks/report.ipynb
        - ${root}/results/${profile}/records
      outs:
        - ${root}/results/summary.csv: *in-git
        - ${root}/results/tables: *in-git
        - ${root}/results/report.html: *in-git
        - ${root}/figures: *in-git

  refresh:
    foreach: ${refresh}
    do:
      cmd: python -m det.report build
      deps: *report-inputs

metrics:
  - ${root}/results/metrics
plots:
  - ${root}/results/curves: {x: epoch, y: valid}
