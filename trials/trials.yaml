# Each trial is its group's base with a change.
WN18RR:
  task: kg
  data: WN18RR
  base:
    model: det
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
    fetch_weight: 1
    hide_fetched: false
  trials:
    base: {}
    live: {fetched_states: live}
    text-no-fetch: {model: det-text, semantic_neighbors: 8, fetch_weight: 0}
    text-4-no-fetch: {model: det-text, semantic_neighbors: 4, fetch_weight: 0}

# The size of the cpu profile's short runs.
WN18RR-short:
  task: kg
  data: WN18RR
  base: &wn-short
    model: det
    width: 96
    expansion: 1
    epochs: 20
    batch_size: 1024
    shared_queries: 2
    lr: 0.012
    embedding_lr: 0.02
    dropout: 0
    source_dropout: 0.6
    embedding_dropout: 0.25
    label_smoothing: 0.25
    masked_answers: 32
    search_every: 5
    validate_every: 20
    fetch_weight: 1
    hide_fetched: false
  trials:
    base: {}
    hide-fetched: {hide_fetched: true}
    light: {fetch_weight: 0.1}
    source-0.8: &both {hide_fetched: true, fetch_weight: 0.1, source_dropout: 0.8}
    source-0.9: {<<: *both, source_dropout: 0.9}

# More and harder negatives, and decay toward the neighbours, with no semantic encoder.
WN18RR-recipe:
  task: kg
  data: WN18RR
  base: &wn-recipe
    <<: *wn-short
    semantic: false
    source_dropout: 0.9
    negatives: 2048
    hard_negatives: 8
    neighbor_decay: 0.08
  trials:
    base: {}
    fewer-negatives: {negatives: 1024}
    no-hard-negatives: {hard_negatives: 0}
    no-neighbour-decay: {neighbor_decay: 0}

WN18RR-medium:
  task: kg
  data: WN18RR
  base:
    <<: [*both, *wn-recipe]
    semantic: true
    source_dropout: 0.9
    width: 192
    epochs: 40
    lr: 0.006
    muon_every: 4
    dropout: 0.1
    embedding_dropout: 0.4
    search_every: 10
    validate_every: 40
  trials:
    base: {}
    more-neighbour-decay: {neighbor_decay: 0.2}
    narrow-and-long:
      width: 128
      blocks: 1
      epochs: 96
      validate_every: 96
      search_every: 12
      lr: 0.008
      embedding_dropout: 0.3
      neighbor_decay: 0.02
      hidden_share: 0.5

# The size of the cpu profile's short runs, with half their epochs.
FB15k-237-short:
  task: kg
  data: FB15k-237
  base: &fb-short
    model: det
    width: 96
    expansion: 1
    epochs: 4
    batch_size: 1024
    shared_queries: 8
    lr: 0.008
    neighbors: 32
    hide: pair
    dropout: 0
    source_dropout: 0.3
    embedding_dropout: 0.15
    answer_dropout: 0.1
    label_smoothing: 0.25
    validate_every: 4
    muon_every: 4
    fetch_weight: 1
    hide_fetched: false
  trials:
    base: {}
    unfaithful: &departures {hide_fetched: true, fetch_weight: 0.1}
    source-0.6: {<<: *departures, source_dropout: 0.6}
    masked: &masked {<<: *departures, masked_answers: 32}
    masked-256: {<<: *departures, masked_answers: 256}
    masked-smoothing-0.45: {<<: *masked, label_smoothing: 0.45}
    masked-64-neighbours: {<<: *masked, neighbors: 64}
    64-neighbours: {<<: *departures, neighbors: 64}
    no-smoothing: {<<: *departures, label_smoothing: 0}

# The cpu profile's medium run, with other answers left out of the softmax.
FB15k-237-medium:
  task: kg
  data: FB15k-237
  base:
    <<: [*masked, *fb-short]
    width: 192
    blocks: 2
    epochs: 16
    lr: 0.005
    dropout: 0.1
    neighbor_dropout: 0.15
    embedding_dropout: 0.4
    answer_dropout: 0.3
    validate_every: 16
  trials:
    by-edges: {neighbors: 64, source_dropout: 0.6}

# From HittER's model with no context toward ours, a change at a time, and then past it. None has a semantic encoder.
FB15k-237-steps:
  task: kg
  data: FB15k-237
  base:
    <<: *fb-short
    semantic: false
    width: 192
    epochs: 16
    validate_every: 16
    lr: 0.005
    hide: edge
    dropout: 0.1
    neighbor_dropout: 0.15
    neighbors: 0
    source_dropout: 0
    embedding_dropout: 0.6
    answer_dropout: 0.6
    label_smoothing: 0
  trials:
    simple: {}
    less-dropout: &less-dropout {embedding_dropout: 0.4, answer_dropout: 0.3}
    smoothing: &smoothing {<<: *less-dropout, label_smoothing: 0.25}
    masking: &masking {<<: *smoothing, masked_answers: 32}
    edges: &edges {<<: *masking, neighbors: 64, source_dropout: 0.6, hidden_share: 0.5}
    source-0.9: &hidden {<<: *edges, source_dropout: 0.9}
    more-edges: {<<: *hidden, neighbors: 128, neighbor_dropout: 0.3, shared_queries: 16}
    wider: {<<: *edges, width: 320, embedding_dropout: 0.5, answer_dropout: 0.4}

ZINC:
  task: graph
  data: ZINC
  base: {width: 64, blocks: 1, epochs: 12, validate_every: 12}
  trials:
    base: {}
    one-semantic-head: {semantic_heads: 1}
    four-heads: {heads: 4, semantic_heads: 4}
    walks: {walks: 16}
    bond-layers: {bond_layers: 6}
    both: {walks: 16, bond_layers: 6}

CoDEx-S:
  task: kg
  data: CoDEx-S
  base: {model: det+}
  trials:
    no-semantic: {semantic: false}
    no-paths: {path_length: 0}

Cora: &nodes
  task: node
  data: Cora
  base: {splits: 3, hops: 6}
  trials:
    base: {}

CiteSeer: {<<: *nodes, data: CiteSeer}

Texas:
  task: node
  data: Texas
  base: {splits: 10, hops: 0}
  trials:
    base: {}

Wisconsin:
  task: node
  data: Wisconsin
  base: {splits: 10, hops: 0}
  trials:
    base: {}

Actor:
  task: node
  data: Actor
  base: {splits: 2, hops: 0}
  trials:
    base: {}
