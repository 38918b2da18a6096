# Each trial is its group's base with a change. `implementation` names a model of implementations.py.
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
    shared_queries: 2
    fetched_states: mixed
    fetch_on: states
    fetch_weight: 1
    hide_fetched: false
  trials:
    base: {}
    another-seed: {seed: 1}
    structural: {semantic: false}
    live: {fetched_states: live}
    cached: {fetched_states: cached}
    on-embeddings: {fetch_on: embeddings}
    light-fetching: {fetch_weight: 0.1}
    hidden: {hide_fetched: true}
    unshared: {shared_queries: 1}
    four-share: {shared_queries: 4}
    two-blocks: {blocks: 2}
    full-attention: {blocks: 2, implementation: full-attention}

FB15k-237:
  task: kg
  data: FB15k-237
  base:
    width: 96
    expansion: 1
    epochs: 5
    batch_size: 1024
    lr: 0.008
    embedding_lr: 0.01
    neighbors: 32
    hide: pair
    dropout: 0
    neighbor_dropout: 0.1
    source_dropout: 0.3
    embedding_dropout: 0.15
    answer_dropout: 0.1
    label_smoothing: 0.25
    validate_every: 5
    shared_queries: 8
    fetched_states: mixed
    fetch_on: states
    fetch_weight: 1
    hide_fetched: false
  trials:
    base: {}
    structural: {semantic: false}
    live: {fetched_states: live}
    large-batch: {batch_size: 2048, lr: 0.011, embedding_lr: 0.014}

ZINC:
  task: graph
  data: ZINC
  base: {width: 64, blocks: 1, epochs: 12, validate_every: 12}
  trials:
    base: {}
    walks: {walks: 16}
    bond-layers: {bond_layers: 6}
    both: {walks: 16, bond_layers: 6}
