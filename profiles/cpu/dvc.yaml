# Every profile runs this file with its own params.yaml. DVC cannot include one file in another, so
# profiles/cpu/dvc.yaml is a copy, and a test keeps the two alike.
# Outputs persist, so that a stage that cannot run (no GPU, no data) deletes nothing.
# `fingerprints` is spelt out in each params.yaml: DVC does not find a parameter file named ./FILE in its lock.
vars:
  - planted: {}
  - chapters: {}

stages:
  # Training stages depend on no code, but on their fingerprints, which change only when their behaviour does.
  inputs:
    cmd: python -m det.paper.pipeline inputs
    deps:
      - params.yaml
      - ${root}/profiles/cpu/params.yaml
      - ${root}/det
      - ${root}/fetchers
    outs:
      - ${root}/results/${profile}/inputs.json: &in-git
          cache: false
          persist: true

  kg:
    foreach: ${kg}
    do:
      cmd: python -m det.paper.pipeline kg kg ${key}
      params:
        - device
        - kg.${key}
        - ${fingerprints}: ["kg.${key}"]
      outs: &results
        - ${root}/results/${profile}/records/${key}.json: *in-git
        - ${root}/results/${profile}/behaviour/${key}.json: *in-git
        - ${root}/results/metrics/${profile}/${key}.json: *in-git
        - ${root}/results/curves/${profile}/${key}.csv: *in-git

  node:
    foreach: ${node}
    do:
      cmd: python -m det.paper.pipeline node node ${key}
      params:
        - device
        - node.${key}
        - ${fingerprints}: ["node.${key}"]
      outs: *results

  graph:
    foreach: ${graph}
    do:
      cmd: python -m det.paper.pipeline graph graph ${key}
      params:
        - device
        - graph.${key}
        - ${fingerprints}: ["graph.${key}"]
      outs: *results

  # Full PCQM4M takes days, so only the entries listed under run_pcqm4m become stages.
  pcqm4m:
    foreach: ${run_pcqm4m}
    do:
      cmd: python -m det.paper.pipeline graph pcqm4m ${item}
      params:
        - device
        - pcqm4m.${item}
        - ${fingerprints}: ["pcqm4m.${item}"]
      outs:
        - ${root}/results/${profile}/records/${item}.json: *in-git
        - ${root}/results/${profile}/behaviour/${item}.json: *in-git
        - ${root}/results/metrics/${profile}/${item}.json: *in-git
        - ${root}/results/curves/${profile}/${item}.csv: *in-git

  # The positive control: graphs on which only a remote relative holds the answer.
  planted:
    foreach: ${planted}
    do:
      cmd: python -m det.paper.pipeline planted planted ${key}
      params:
        - device
        - planted.${key}
        - ${fingerprints}: ["planted.${key}"]
      outs: &record
        - ${root}/results/${profile}/records/${key}.json: *in-git
        - ${root}/results/${profile}/behaviour/${key}.json: *in-git

  # A user's dataset: DET and its ablations, again whenever the data changes.
  own:
    foreach: ${own}
    do:
      cmd: python -m det.paper.pipeline ${item.task} own ${key}
      deps:
        - ${root}/${item.data}
      params:
        - device
        - own.${key}
        - ${fingerprints}: ["own.${key}"]
      outs:
        - ${root}/results/${profile}/records/${key}: *in-git
        - ${root}/results/${profile}/behaviour/${key}.json: *in-git
        - ${root}/results/metrics/${profile}/${key}: *in-git
        - ${root}/results/curves/${profile}/${key}: *in-git

  hops:
    foreach: ${hops}
    do:
      cmd: python -m det.paper.pipeline hops hops ${key}
      params:
        - device
        - hops.${key}
        - ${fingerprints}: ["hops.${key}"]
      outs: *record

  timing:
    foreach: ${timing}
    do:
      cmd: python -m det.paper.pipeline timing timing ${key}
      params:
        - device
        - timing.${key}
        - ${fingerprints}: ["timing.${key}"]
      outs: *record

  # A chapter is its own output, so an edit to it makes it stale.
  chapter:
    foreach: ${chapters}
    do:
      cmd: python -m det.paper.report chapter ${key}
      deps:
        - ${root}/det
        - ${root}/results/${profile}/records
        - ${root}/results/trials.csv
      outs:
        - ${root}/notebooks/paper/${key}.ipynb: *in-git

  # The report is made from the records of all profiles, but DVC lets only one pipeline own a file. So the cpu
  # profile has `report`, and the gpu profile has `refresh`: the same command, with no declared outputs.
  report:
    foreach: ${report}
    do:
      cmd: python -m det.paper.report build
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
      cmd: python -m det.paper.report build
      deps: *report-inputs

metrics:
  - ${root}/results/metrics
plots:
  - ${root}/results/curves: {x: epoch, y: valid}
