# The cpu profile: `dvc repro profiles/cpu/dvc.yaml`. docs/pipeline.md describes the entries.
# The tuned settings stand here alone. The gpu profile builds on them.
profile: cpu
root: ../..
fingerprints: ../../results/cpu/inputs.json
device: cpu

kg:
  # The arms of Tables 6 and 7 and of Figure 6. They are also the smallest budget on the curve of MRR against compute.
  WN18RR-structural: &wn-arm
    data: WN18RR
    arm: structural
    schedule: short
    seeds: &three [0, 1, 2]
    settings: &wn-small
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
      validate_every: 5
  WN18RR-short:
    <<: *wn-arm
    arm: det
    # DET departs from Algorithm 1 in two settings, which do better on validation data: see docs/method.md.
    settings: &wn-det {<<: [*wn-small, &departures {hide_fetched: true, fetch_weight: 0.1}]}
  WN18RR-dual-no-fetch: {<<: *wn-arm, arm: dual-no-fetch, settings: *wn-det}
  WN18RR-no-neighbors: {<<: *wn-arm, arm: no-neighbors}
  # The faithful form has neither departure, and takes T of Equation 6 from 4 to 64. The text arm changes only who is fetched.
  WN18RR-faithful: &wn-faithful {<<: *wn-arm, arm: det}
  WN18RR-faithful-16: {<<: *wn-faithful, seeds: [0], settings: {<<: [*wn-small, &t16 {semantic_neighbors: 16}]}}
  WN18RR-faithful-64: {<<: *wn-faithful, seeds: [0], settings: {<<: [*wn-small, &t64 {semantic_neighbors: 64, shortlist: 128}]}}
  WN18RR-text: {<<: *wn-arm, arm: det-text, settings: {<<: *wn-small, semantic_neighbors: 4, fetch_weight: 1}}
  FB15k-237-short: &fb-arm
    data: FB15k-237
    schedule: short
    seeds: *three
    settings: &fb-small
      width: 96
      expansion: 1
      epochs: 8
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
      muon_every: 4
      <<: *departures
  FB15k-237-dual-no-fetch: {<<: *fb-arm, arm: dual-no-fetch}
  FB15k-237-structural: {<<: *fb-arm, arm: structural}
  FB15k-237-faithful: {<<: *fb-arm, settings: &fb-faithful {<<: *fb-small, hide_fetched: false, fetch_weight: 1}}
  FB15k-237-faithful-16: {<<: *fb-arm, seeds: [0], settings: {<<: [*t16, *fb-faithful]}}
  FB15k-237-faithful-64: {<<: *fb-arm, seeds: [0], settings: {<<: [*t64, *fb-faithful]}}
  FB15k-237-infonce: {<<: *fb-arm, arm: det-infonce}
  FB15k-237-l1: {<<: *fb-arm, arm: det-l1}
  FB15k-237-l2: {<<: *fb-arm, arm: det-l2}

  WN18RR-medium:
    data: WN18RR
    schedule: medium
    seeds: [0]
    settings: &wn-medium
      <<: *wn-det
      muon_every: 4
      source_dropout: 0.9
      width: 192
      blocks: 2
      epochs: 36
      lr: 0.006
      dropout: 0.1
      embedding_dropout: 0.4
      search_every: 6
      validate_every: 6
  FB15k-237-medium:
    data: FB15k-237
    schedule: medium
    seeds: [0]
    settings: &fb-medium
      <<: *fb-small
      width: 192
      blocks: 2
      epochs: 16
      lr: 0.005
      dropout: 0.1
      neighbor_dropout: 0.15
      embedding_dropout: 0.4
      answer_dropout: 0.3

  # The headline runs, each with a twin that has no semantic encoder.
  WN18RR: &wn-headline
    data: WN18RR
    schedule: full
    seeds: [0]
    settings: &wn
      <<: *wn-medium
      width: 160
      blocks: 1
      epochs: 192
      lr: 0.007
      embedding_dropout: 0.35
      negatives: 2048
      hard_negatives: 8
      neighbor_decay: 0.01
      hidden_share: 0.5
      search_every: 12
      validate_every: 12
  WN18RR-twin: &wn-twin {<<: *wn-headline, arm: structural}
  # A seed takes over an hour, so each further one has an entry, and they can train side by side.
  WN18RR-1: {<<: *wn-headline, seeds: [1]}
  WN18RR-2: {<<: *wn-headline, seeds: [2]}
  WN18RR-twin-1: {<<: *wn-twin, seeds: [1]}
  WN18RR-twin-2: {<<: *wn-twin, seeds: [2]}
  FB15k-237: &fb-headline
    data: FB15k-237
    schedule: full
    seeds: [0]
    settings: &fb
      <<: *fb-medium
      epochs: 32
      neighbors: 64
      hide: edge
      source_dropout: 0.6
      masked_answers: 32
      hidden_share: 0.5
      search_every: 8
      validate_every: 8
  FB15k-237-twin: {<<: *fb-headline, arm: structural}

  # Beyond the paper. These have the defaults, but WN18RR's paths are wider and train for longer.
  WN18RR-plus: {data: WN18RR, arm: det+, schedule: full, seeds: [0], settings: {epochs: 18, path_width: 48, negatives: 2048}}
  FB15k-237-plus: {data: FB15k-237, arm: det+, schedule: full, seeds: [0]}
  CoDEx-S-plus: {data: CoDEx-S, arm: det+, schedule: full, seeds: [0]}

  WN18RR-plus-text: {data: WN18RR, arm: det+text, schedule: full, seeds: [0], settings: {epochs: 8, validate_every: 8}}
  WN18RR-plus-text-short: &text-arm
    data: WN18RR
    arm: det+text
    schedule: short
    seeds: [0]
    settings: &text-short {epochs: 2, path_length: 4, path_edges: 128, text_width: 256, ranked_triples: 1000}
  WN18RR-plus-text-no-links: {<<: *text-arm, settings: {<<: *text-short, text_links: false}}
  WN18RR-plus-text-no-score: {<<: *text-arm, settings: {<<: *text-short, text_score: false}}
  WN18RR-plus-text-no-profiles: {<<: *text-arm, settings: {<<: *text-short, profiles: false}}
  WN18RR-plus-text-no-paths: {<<: *text-arm, settings: {<<: *text-short, path_length: 0}}
  FB15k-237-plus-text: {data: FB15k-237, arm: det+text, schedule: full, seeds: [0]}

  WN18RR-v1: &inductive {data: WN18RR-v1, arm: det+inductive, schedule: full, seeds: *three}
  WN18RR-v2: {<<: *inductive, data: WN18RR-v2}
  WN18RR-v3: {<<: *inductive, data: WN18RR-v3}
  WN18RR-v4: {<<: *inductive, data: WN18RR-v4}
  FB15k-237-v1: {<<: *inductive, data: FB15k-237-v1}
  FB15k-237-v2: {<<: *inductive, data: FB15k-237-v2}
  FB15k-237-v3: {<<: *inductive, data: FB15k-237-v3}
  FB15k-237-v4: {<<: *inductive, data: FB15k-237-v4}

# On each dataset, DET and each baseline choose among equally many candidates.
node:
  Cora: &cora-det
    data: Cora
    schedule: full
    seeds: &ten [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
    tuning_splits: 3
    settings: &cora {hops: 6, feature_decay: 0.002}
    candidates: [{}, {input_scale: 8}, {lr: 0.005, feature_dropout: 0.6}, {hops: 10, input_scale: 8}]
  Cora-gcn: &cora-gcn
    <<: *cora-det
    arm: gcn
    settings: &cora-baseline {blocks: 2, epochs: 100, dropout: 0.5, weight_decay: 0.1, input_scale: 0}
    candidates: [{}, {feature_decay: 0.0005}, {input_scale: 1}, {input_scale: 1, residual: true, blocks: 3}]
  Cora-graphsage: {<<: *cora-gcn, arm: graphsage}
  Cora-gat: {<<: *cora-gcn, arm: gat}

  CiteSeer: &citeseer-det
    data: CiteSeer
    schedule: full
    seeds: *ten
    tuning_splits: 3
    settings: &citeseer {hops: 3, feature_decay: 0.01, node_dropout: 0.6, feature_dropout: 0.6, input_scale: 8}
    candidates:
      - {}
      - {node_dropout: 0.3}
      - {feature_decay: 0.005, lr: 0.007}
      - {feature_decay: 0.005, input_scale: 16, label_smoothing: 0.5}
  CiteSeer-gcn: &citeseer-gcn
    <<: *citeseer-det
    arm: gcn
    settings: {<<: *cora-baseline, feature_decay: 0.01}
    candidates:
      - {blocks: 1}
      - {blocks: 1, feature_decay: 0.003, weight_decay: 3, label_smoothing: 0, lr: 0.02}
      - {input_scale: 1}
      - {input_scale: 1, residual: true}
  CiteSeer-graphsage: {<<: *citeseer-gcn, arm: graphsage}
  CiteSeer-gat: {<<: *citeseer-gcn, arm: gat}

  PubMed: &pubmed-det
    data: PubMed
    schedule: full
    seeds: *ten
    tuning_splits: 1
    settings: &pubmed
      epochs: 100
      validate_every: 5
      search_every: 25
      semantic_neighbors: 4
      hops: 2
      input_scale: 2
      feature_dropout: 0.2
      node_dropout: 0
      feature_decay: 0.001
    candidates: [{}, {input_scale: 4}]
  PubMed-gcn: &pubmed-gcn
    <<: *pubmed-det
    arm: gcn
    settings: &pubmed-baseline
      <<: *cora-baseline
      epochs: 200
      validate_every: 5
      residual: true
      feature_dropout: 0.2
      node_dropout: 0
      feature_decay: 0.001
    candidates: [{}, {input_scale: 2}]
  PubMed-graphsage: {<<: *pubmed-gcn, arm: graphsage}
  PubMed-gat: {<<: *pubmed-gcn, arm: gat}

  Computers: &computers-det
    data: Computers
    schedule: full
    seeds: *ten
    tuning_splits: 1
    settings:
      <<: *pubmed
      epochs: 150
      optimizer: muon
      lr: 0.02
      weight_decay: 0.05
      neighbors: 8
      dropout: 0.2
      feature_decay: 0
    candidates: [{input_scale: 0}, {input_scale: 2, feature_decay: 0.0001}]
  Computers-gcn: &computers-gcn
    <<: *computers-det
    arm: gcn
    settings: {<<: *pubmed-baseline, epochs: 400, feature_decay: 0, dropout: 0.3}
    candidates: [{blocks: 2}, {blocks: 4}]
  Computers-graphsage: {<<: *computers-gcn, arm: graphsage}
  Computers-gat: {<<: *computers-gcn, arm: gat}

  Photo: {<<: *computers-det, data: Photo}
  Photo-gcn: &photo-gcn {<<: *computers-gcn, data: Photo}
  Photo-graphsage: {<<: *photo-gcn, arm: graphsage}
  Photo-gat: {<<: *photo-gcn, arm: gat}

  # The arms of Table 6.
  Cora-short: &cora-arm
    data: Cora
    schedule: short
    seeds: *ten
    settings: {<<: *cora, epochs: 40}
  Cora-dual-no-fetch: {<<: *cora-arm, arm: dual-no-fetch}
  Cora-structural: {<<: *cora-arm, arm: structural}
  Cora-semantic: {<<: *cora-arm, arm: semantic}
  Cora-semantic-no-fetch: {<<: *cora-arm, arm: semantic-no-fetch}
  Cora-no-structure: {<<: *cora-arm, arm: no-structure}
  CiteSeer-short: &citeseer-arm
    data: CiteSeer
    schedule: short
    seeds: *ten
    settings: {<<: *citeseer, epochs: 40}
  CiteSeer-dual-no-fetch: {<<: *citeseer-arm, arm: dual-no-fetch}
  CiteSeer-structural: {<<: *citeseer-arm, arm: structural}
  CiteSeer-semantic: {<<: *citeseer-arm, arm: semantic}
  CiteSeer-semantic-no-fetch: {<<: *citeseer-arm, arm: semantic-no-fetch}
  CiteSeer-no-structure: {<<: *citeseer-arm, arm: no-structure}
  PubMed-short: &pubmed-arm
    data: PubMed
    schedule: short
    seeds: *ten
    settings: {<<: *pubmed, epochs: 75}
  PubMed-dual-no-fetch: {<<: *pubmed-arm, arm: dual-no-fetch}
  PubMed-structural: {<<: *pubmed-arm, arm: structural}
  PubMed-semantic: {<<: *pubmed-arm, arm: semantic}
  PubMed-semantic-no-fetch: {<<: *pubmed-arm, arm: semantic-no-fetch}
  PubMed-no-structure: {<<: *pubmed-arm, arm: no-structure}
  Computers-structural: {<<: *computers-det, arm: structural}
  Photo-structural: {<<: *computers-det, data: Photo, arm: structural}

graph:
  # The feed-forward layers bring both arms within 1% of the paper's 489,000 parameters.
  ZINC: &zinc-det
    data: ZINC
    schedule: full
    seeds: [0]
    settings:
      <<: &zinc {width: 64, blocks: 4, semantic_heads: 1, epochs: 90, weight_decay: 0.2, validate_every: 3}
      width: 80
      expansion: 0.95
  ZINC-graphormer: {<<: *zinc-det, arm: structural, settings: {<<: *zinc, width: 80, expansion: 0.74}}
  ZINC-plus: &zinc-plus {<<: *zinc-det, settings: {<<: *zinc, blocks: 1, epochs: 180, walks: 16, bond_layers: 6}}
  ZINC-plus-1: {<<: *zinc-plus, seeds: [1]}
  ZINC-plus-2: {<<: *zinc-plus, seeds: [2]}
  PCQM4Mv2-sample: {data: PCQM4Mv2-sample, schedule: full, seeds: [0], settings: {epochs: 20, readout: mean}}

  # The arms of Table 6.
  ZINC-short: &zinc-arm
    data: ZINC
    schedule: short
    seeds: *three
    settings: {<<: *zinc, epochs: 24}
  ZINC-structural: {<<: *zinc-arm, arm: structural}
  ZINC-semantic-no-fetch: {<<: *zinc-arm, arm: semantic-no-fetch}

planted:
  Families: {data: Families, seeds: *three}
  Families-in-noise: {data: Families-in-noise, seeds: *three, settings: {hops: 0, search_every: 5}}
  Twins:
    data: Twins
    seeds: *three
    settings: {width: 64, expansion: 1, epochs: 20, shared_queries: 2, negatives: 256, semantic_neighbors: 1}

# Your datasets, such as `Elements: {task: kg, data: examples/elements.csv}`.
own: {}

hops:
  WN18RR-hops: {data: WN18RR}
  FB15k-237-hops: {data: FB15k-237}

timing:
  ZINC-timing: {task: graph, data: ZINC, settings: *zinc, rounds: 10}
  Cora-timing: {task: node, data: Cora, settings: *cora, rounds: 20}
  CiteSeer-timing: {task: node, data: CiteSeer, settings: *citeseer, rounds: 20}
  PubMed-timing: {task: node, data: PubMed, settings: *pubmed, rounds: 10}
  FB15k-237-timing: {task: kg, data: FB15k-237, settings: *fb, rounds: 3}
  WN18RR-timing: {task: kg, data: WN18RR, settings: *wn, rounds: 5}

chapters: {method: {}, scores: {}, ablation: {}, relations: {}, attention: {}, cost: {}, operators: {}, beyond: {}, verdicts: {}}
report: [all]
refresh: []
run_pcqm4m: []
