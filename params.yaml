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
    settings:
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
    settings:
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

node: {}
graph: {}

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
