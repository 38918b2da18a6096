# The gpu profile: `dvc repro`. docs/pipeline.md describes the entries.
# Each is the entry of that name in the base, with a longer schedule or more seeds.
profile: gpu
root: .
fingerprints: results/gpu/inputs.json
device: cuda
base: profiles/cpu/params.yaml

kg:
  FB15k-237: &headline {seeds: &three [0, 1, 2], settings: &launched-as-one {compile: cuda-graphs}}
  FB15k-237-twin: *headline
  # The base's recipe does not learn on a GPU, so these do without its three suspects: see docs/pipeline.md.
  WN18RR: &wn-headline {seeds: *three, settings: {<<: *launched-as-one, width: 192, hard_negatives: 0, neighbor_decay: 0}}
  WN18RR-twin: *wn-headline
  # Most of a step of DET+ goes to its paths, which do not compile.
  WN18RR-plus: &plus {seeds: *three, settings: {compile: false}}
  CoDEx-S-plus: *plus
  # The reranker is slow on many relations. With an entry each, the seeds can train side by side.
  FB15k-237-plus: &fb-plus {<<: *plus, data: FB15k-237, arm: det+, schedule: full, seeds: [0]}
  FB15k-237-plus-1: {<<: *fb-plus, seeds: [1]}
  FB15k-237-plus-2: {<<: *fb-plus, seeds: [2]}
  WN18RR-short: &wn-arm {seeds: *three, settings: {epochs: 60}}
  WN18RR-dual-no-fetch: *wn-arm
  WN18RR-structural: *wn-arm
  WN18RR-no-neighbors: *wn-arm
  WN18RR-faithful: *wn-arm
  WN18RR-faithful-16: *wn-arm
  WN18RR-faithful-64: *wn-arm
  WN18RR-text: *wn-arm
  WN18RR-plus-text: {seeds: *three, settings: {epochs: 30}}
  FB15k-237-short: &fb-arm {seeds: *three, settings: {epochs: 24}}
  FB15k-237-dual-no-fetch: *fb-arm
  FB15k-237-structural: *fb-arm
  FB15k-237-faithful: *fb-arm
  FB15k-237-faithful-16: *fb-arm
  FB15k-237-faithful-64: *fb-arm
  FB15k-237-infonce: *fb-arm
  FB15k-237-l1: *fb-arm
  FB15k-237-l2: *fb-arm

node:
  Cora: &same {}
  Cora-gcn: *same
  Cora-graphsage: *same
  Cora-gat: *same
  CiteSeer: *same
  CiteSeer-gcn: *same
  CiteSeer-graphsage: *same
  CiteSeer-gat: *same
  PubMed: *same
  PubMed-gcn: *same
  PubMed-graphsage: *same
  PubMed-gat: *same
  Computers: *same
  Computers-gcn: *same
  Computers-graphsage: *same
  Computers-gat: *same
  Photo: *same
  Photo-gcn: *same
  Photo-graphsage: *same
  Photo-gat: *same
  Cora-short: *same
  Cora-dual-no-fetch: *same
  Cora-structural: *same
  Cora-semantic: *same
  Cora-semantic-no-fetch: *same
  Cora-no-structure: *same
  CiteSeer-short: *same
  CiteSeer-dual-no-fetch: *same
  CiteSeer-structural: *same
  CiteSeer-semantic: *same
  CiteSeer-semantic-no-fetch: *same
  CiteSeer-no-structure: *same
  PubMed-short: *same
  PubMed-dual-no-fetch: *same
  PubMed-structural: *same
  PubMed-semantic: *same
  PubMed-semantic-no-fetch: *same
  PubMed-no-structure: *same
  Computers-structural: *same
  Photo-structural: *same

graph:
  ZINC: &zinc {seeds: [0, 1, 2, 3, 4], settings: *launched-as-one}
  ZINC-graphormer: *zinc
  ZINC-plus: {seeds: *three, settings: *launched-as-one}
  ZINC-short: &zinc-arm {seeds: *three}
  ZINC-structural: *zinc-arm
  ZINC-semantic-no-fetch: *zinc-arm

# Your datasets, such as `Elements: {task: kg, data: examples/elements.csv}`.
own: {}

hops:
  WN18RR-hops: {}
  FB15k-237-hops: {}

timing:
  ZINC-timing: {task: graph}
  Cora-timing: {task: node}
  CiteSeer-timing: {task: node}
  PubMed-timing: {task: node}
  FB15k-237-timing: {task: kg}
  WN18RR-timing: {task: kg}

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
      dropout: 0.1
      readout: mean
      epochs: 300
      batch_size: 1024
      lr: 0.0005
      embedding_lr: 0.0005
      validate_every: 1
