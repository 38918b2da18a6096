# Every profile runs this file with its own params.yaml. det.pipeline hands an entry of that to papermill.
# Records persist, so that a stage that cannot run (no GPU, no data) deletes nothing.
stages:
  kg:
    foreach: ${kg}
    do:
      cmd: python -m det.pipeline kg kg ${key}
      deps:
        - ${root}/det/core
        - ${root}/det/nn
        - ${root}/det/kg
        - ${root}/notebooks/kg.ipynb
      params:
        - device
        - kg.${key}
      outs: &record
        - ${root}/results/${profile}/records/${key}.json:
            cache: false
            persist: true

  node:
    foreach: ${node}
    do:
      cmd: python -m det.pipeline node node ${key}
      deps:
        - ${root}/det/core
        - ${root}/det/nn
        - ${root}/det/node
        - ${root}/notebooks/node.ipynb
      params:
        - device
        - node.${key}
      outs: *record

  graph:
    foreach: ${graph}
    do:
      cmd: python -m det.pipeline graph graph ${key}
      deps: &graph-code
        - ${root}/det/core
        - ${root}/det/nn
        - ${root}/det/graph
        - ${root}/notebooks/graph.ipynb
      params:
        - device
        - graph.${key}
      outs: *record

  # Full PCQM4M takes days, so only the entries listed under run_pcqm4m become stages.
  pcqm4m:
    foreach: ${run_pcqm4m}
    do:
      cmd: python -m det.pipeline graph pcqm4m ${item}
      deps: *graph-code
      params:
        - device
        - pcqm4m.${item}
      outs:
        - ${root}/results/${profile}/records/${item}.json:
            cache: false
            persist: true

  # A user's dataset: DET and its ablations, again whenever the data changes.
  own:
    foreach: ${own}
    do:
      cmd: python -m det.pipeline ${item.task} own ${key}
      deps:
        - ${root}/${item.data}
        - ${root}/det/core
        - ${root}/det/nn
        - ${root}/det/${item.task}
        - ${root}/notebooks/${item.task}.ipynb
      params:
        - device
        - own.${key}
      outs:
        - ${root}/results/${profile}/records/${key}:
            cache: false
            persist: true

  hops:
    foreach: ${hops}
    do:
      cmd: python -m det.pipeline hops hops ${key}
      deps:
        - ${root}/det/kg
        - ${root}/det/studies/hops.py
        - ${root}/notebooks/hops.ipynb
      params:
        - hops.${key}
      outs: *record

  timing:
    foreach: ${timing}
    do:
      cmd: python -m det.pipeline timing timing ${key}
      deps:
        - ${root}/det/core
        - ${root}/det/nn
        - ${root}/det/${item.task}
        - ${root}/det/studies/timing.py
        - ${root}/notebooks/timing.ipynb
      params:
        - device
        - timing.${key}
      outs: *record

  # The report is made from the records of all profiles, but DVC lets only one pipeline own a file. So the cpu
  # profile has `report`, and the gpu profile has `refresh`: the same command, with no declared outputs.
  report:
    foreach: ${report}
    do:
      cmd: python -m det.pipeline report
      deps: &report-inputs
        - ${root}/det/report
        - ${root}/notebooks/report.ipynb
        - ${root}/results/${profile}/records
      outs:
        - ${root}/results/summary.csv: &in-git
            cache: false
            persist: true
        - ${root}/results/tables: *in-git
        - ${root}/results/report.html: *in-git
        - ${root}/figures: *in-git

  refresh:
    foreach: ${refresh}
    do:
      cmd: python -m det.pipeline report
      deps: *report-inputs
