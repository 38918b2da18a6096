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
    text-4-light: {model: det-text, semantic_neighbors: 4, fetch_weight: 0.1, fetch_on: embeddings}
    unfaithful: {fetched_states: cached, fetch_on: embeddings, fetch_weight: 0.1, hide_fetched: true}
    text-no-fetch: {model: det-text, semantic_neighbors: 8, fetch_weight: 0}
    text-4-no-fetch: {model: det-text, semantic_neighbors: 4, fetch_weight: 0}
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
    light-fetching: {fetch_weight: 0.1}
    four-share: {shared_queries: 4}
    large-batch: {batch_size: 2048, lr: 0.011, embedding_lr: 0.014}

ZINC:
  task: graph
  data: ZINC
  base: {width: 64, blocks: 1, epochs: 12, validate_every: 12}
  trials:
    base: {}
    four-heads: {heads: 4, semantic_heads: 4}
    walks: {walks: 16}
    bond-layers: {bond_layers: 6}
    both: {walks: 16, bond_layers: 6}

WN18RR-text:
  task: kg
  data: WN18RR
  base: {model: det+text, epochs: 6, validate_every: 6, ranked_triples: 1500, path_edges: 256, path_length: 5}
  trials:
    base: {}
    no-profiles: {profiles: false}

WN18RR-v3:
  task: kg
  data: WN18RR-v3
  base: {model: det+inductive, epochs: 3}
  trials:
    base: {}
    longer: {epochs: 8}
    wide: {path_width: 64}
    six-edges: {path_length: 6, path_edges: 256}
    no-profiles: {profiles: false}

FB15k-237-v2:
  task: kg
  data: FB15k-237-v2
  base: {model: det+inductive, epochs: 3}
  trials:
    base: {}
    longer: {epochs: 8}
    wide: {path_width: 64}
    six-edges: {path_length: 6, path_edges: 256}
    no-profiles: {profiles: false}

CoDEx-S:
  task: kg
  data: CoDEx-S
  base: {model: det+, epochs: 10, validate_every: 10}
  trials:
    base: {}
    no-profiles: {profiles: false}
    paths-alone: {embeddings: false, batch_size: 32, max_steps: 250, epochs: 8, lr: 0.01, embedding_lr: 0.02}
    heavier-paths: {path_weight: 1}

Cora:
  task: node
  data: Cora
  base: {splits: 3, semantic_dropout: 0}
  trials:
    base: {}
    hidden: {semantic_dropout: 0.7}
    heavy-fetching: {fetch_weight: 1}

CiteSeer:
  task: node
  data: CiteSeer
  base: {splits: 3, semantic_dropout: 0}
  trials:
    base: {}
    hidden: {semantic_dropout: 0.7}
    heavy-fetching: {fetch_weight: 1}

PubMed:
  task: node
  data: PubMed
  base: {splits: 1, semantic_dropout: 0}
  trials:
    base: {}
    hidden: {semantic_dropout: 0.5}
    heavy-fetching: {fetch_weight: 1}

Texas:
  task: node
  data: Texas
  base: {splits: 10}
  trials:
    base: {}

Wisconsin:
  task: node
  data: Wisconsin
  base: {splits: 10}
  trials:
    base: {}

Actor:
  task: node
  data: Actor
  base: {splits: 2}
  trials:
    base: {}
