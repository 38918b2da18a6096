# Each trial is its group's base with a change. `reading` names a model of readings.py.
WN18RR:
  task: kg
  data: WN18RR
  base:
    width: 64
    expansion: 1
    epochs: 10
    batch_size: 1024
    lr: 0.015
    embedding_lr: 0.015
    weight_decay: 0.2
    dropout: 0
    neighbor_dropout: 0
    source_dropout: 0.6
    embedding_dropout: 0.1
    answer_dropout: 0.1
    label_smoothing: 0.25
    masked_answers: 16
    search_every: 3
    validate_every: 10
  trials:
    base: {}
    another-seed: {seed: 1}
    structural: {semantic: false}
    fetched-stay: {hide_fetched: false}
    16-stay: {hide_fetched: false, semantic_neighbors: 16}
    fetch-weight-1-stay: {hide_fetched: false, fetch_weight: 1}
    paths: {path_length: 5, path_edges: 256, path_weight: 3}
    source-hidden-stay: {hide_fetched: false, source_dropout: 0.85}
    two-blocks: {blocks: 2}
    full-attention: {blocks: 2, reading: full-attention}
    embedding-keys: {reading: embedding-keys}
    asked-keys: {reading: asked-keys}
    asked-keys-stay: {reading: asked-keys, hide_fetched: false}

FB15k-237:
  task: kg
  data: FB15k-237
  base:
    width: 96
    expansion: 1
    epochs: 4
    batch_size: 1024
    lr: 0.008
    embedding_lr: 0.01
    neighbors: 10
    hide: pair
    dropout: 0
    neighbor_dropout: 0.1
    source_dropout: 0.3
    embedding_dropout: 0.15
    answer_dropout: 0.1
    label_smoothing: 0.25
    validate_every: 4
  trials:
    base: {}
    paths: {path_length: 2, path_edges: 1000, path_weight: 0.6}
    32-neighbours: {neighbors: 32}
    two-blocks: {blocks: 2}

ZINC:
  task: graph
  data: ZINC
  base: {width: 64, blocks: 1, epochs: 12, validate_every: 12}
  trials:
    base: {}
    walks: {walks: 16}
    bond-layers: {bond_layers: 6}
    both: {walks: 16, bond_layers: 6}
