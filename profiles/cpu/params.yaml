# The cpu profile: `dvc repro profiles/cpu/dvc.yaml`. docs/pipeline.md describes the entries.
profile: cpu
root: ../..
device: cpu

kg:
  WN18RR:
    data: WN18RR
    schedule: full
    seeds: [0]
    settings: &wn
      width: 192
      epochs: 50
      batch_size: 1024
      lr: 0.006
      embedding_lr: 0.02
      source_dropout: 0.6
      embedding_dropout: 0.4
      label_smoothing: 0.25
      masked_answers: 32
      search_every: 5
      validate_every: 5
  FB15k-237:
    data: FB15k-237
    schedule: full
    seeds: [0]
    settings: &fb
      width: 256
      epochs: 20
      batch_size: 1024
      neighbors: 10
      hide: pair
      neighbor_dropout: 0.3
      source_dropout: 0.3
      embedding_dropout: 0.4
      answer_dropout: 0.3
      label_smoothing: 0.25

  # The arms of Tables 6 and 7 and of Figure 6.
  WN18RR-short: &wn-arm
    data: WN18RR
    schedule: short
    seeds: [0]
    settings: &wn-short {<<: *wn, epochs: 20, validate_every: 2}
  WN18RR-dual-no-fetch: {<<: *wn-arm, settings: {<<: *wn-short, fetch_weight: 0}}
  WN18RR-structural: {<<: *wn-arm, settings: {<<: *wn-short, semantic: false}}
  FB15k-237-short: &fb-arm
    data: FB15k-237
    schedule: short
    seeds: [0]
    settings: &fb-short {<<: *fb, epochs: 5, validate_every: 1}
  FB15k-237-dual-no-fetch: {<<: *fb-arm, settings: {<<: *fb-short, fetch_weight: 0}}
  FB15k-237-structural: {<<: *fb-arm, settings: {<<: *fb-short, semantic: false}}
  FB15k-237-infonce: {<<: *fb-arm, settings: {<<: *fb-short, operator: infonce}}
  FB15k-237-l1: {<<: *fb-arm, settings: {<<: *fb-short, operator: l1}}
  FB15k-237-l2: {<<: *fb-arm, settings: {<<: *fb-short, operator: l2}}

node: {}
graph: {}

hops:
  WN18RR-hops: {data: WN18RR}
  FB15k-237-hops: {data: FB15k-237}

timing: {}

report: [all]
refresh: []
run_pcqm4m: []
