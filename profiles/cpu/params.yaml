# The cpu profile: `dvc repro profiles/cpu/dvc.yaml`. docs/pipeline.md describes the entries.
profile: cpu
root: ../..
device: cpu

kg:
  WN18RR:
    data: WN18RR
    schedule: full
    seeds: [0]
    settings:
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
    settings:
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

node: {}
graph: {}
run_pcqm4m: []
