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

  # Rewrites the tables in results/ and the figures in figures/ from the records of all profiles. It declares
  # none of them, because DVC lets only one pipeline own a file and each profile has this stage.
  report:
    cmd: python -m det.pipeline report
    deps:
      - ${root}/det/report
      - ${root}/notebooks/report.ipynb
      - ${root}/results/${profile}/records
