# The gpu profile: `dvc repro`. docs/pipeline.md describes the entries.
# These settings are untuned: they scale up the cpu profile's, and have not run on a GPU.
profile: gpu
root: .
device: cuda

kg:
  WN18RR:
    data: WN18RR
    schedule: full
    seeds: [0]
    settings: &wn
      width: 320
      heads: 8
      epochs: 200
      batch_size: 2048
      lr: 0.004
      embedding_lr: 0.02
      neighbors: 12
      source_dropout: 0.6
      embedding_dropout: 0.5
      answer_dropout: 0.3
      label_smoothing: 0.25
      negatives: 0
      masked_answers: 32
      search_every: 5
      validate_every: 10
  FB15k-237:
    data: FB15k-237
    schedule: full
    seeds: [0]
    settings: &fb
      width: 384
      heads: 8
      epochs: 80
      batch_size: 2048
      neighbors: 32
      hide: pair
      neighbor_dropout: 0.3
      source_dropout: 0.4
      embedding_dropout: 0.5
      answer_dropout: 0.4
      label_smoothing: 0.25
      negatives: 0
      validate_every: 5

  # The arms of Tables 6 and 7 and of Figure 6.
  WN18RR-short: &wn-arm
    data: WN18RR
    schedule: short
    seeds: [0]
    settings: &wn-short {<<: *wn, epochs: 30, validate_every: 3}
  WN18RR-dual-no-fetch: {<<: *wn-arm, settings: {<<: *wn-short, fetch_weight: 0}}
  WN18RR-structural: {<<: *wn-arm, settings: {<<: *wn-short, semantic: false}}
  FB15k-237-short: &fb-arm
    data: FB15k-237
    schedule: short
    seeds: [0]
    settings: &fb-short {<<: *fb, epochs: 10, validate_every: 1}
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

report: []
refresh: [all]

# Full PCQM4M takes days. Set this to [PCQM4M] to train it.
run_pcqm4m: []
pcqm4m:
  PCQM4M:
    data: PCQM4M
    schedule: full
    seeds: [0]
    settings:  # 12 layers and 47M parameters, as in the paper
      width: 768
      heads: 32
      semantic_heads: 32
      blocks: 3
      extra_structural: 2
      expansion: 0.88
      dropout: 0.1
      readout: mean
      epochs: 300
      batch_size: 1024
      lr: 0.0005
      embedding_lr: 0.0005
      validate_every: 1
