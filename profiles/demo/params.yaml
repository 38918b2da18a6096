# The demo profile: `make demo`. Its data ships inside PyKEEN, torch_geometric and RDKit.
profile: demo
root: .
device: cpu

kg:
  UMLS: {data: UMLS, schedule: full, seeds: [0]}
  UMLS-short: &umls {data: UMLS, schedule: short, seeds: [0], settings: &umls-short {width: 48, epochs: 6}}
  UMLS-dual-no-fetch: {<<: *umls, settings: {<<: *umls-short, fetch_weight: 0}}
  UMLS-structural: {<<: *umls, settings: {<<: *umls-short, semantic: false}}
  UMLS-infonce: {<<: *umls, settings: {<<: *umls-short, operator: infonce}}
  UMLS-l1: {<<: *umls, settings: {<<: *umls-short, operator: l1}}
  UMLS-l2: {<<: *umls, settings: {<<: *umls-short, operator: l2}}

node:
  KarateClub: &karate {data: KarateClub, schedule: full, seeds: [0, 1, 2], settings: &karate-full {epochs: 30}}
  KarateClub-gcn: {<<: *karate, settings: {<<: *karate-full, model: gcn}}
  KarateClub-graphsage: {<<: *karate, settings: {<<: *karate-full, model: graphsage}}
  KarateClub-gat: {<<: *karate, settings: {<<: *karate-full, model: gat}}
  KarateClub-dual-no-fetch: {<<: *karate, settings: {<<: *karate-full, fetch_weight: 0}}
  KarateClub-structural: {<<: *karate, settings: {<<: *karate-full, semantic: false}}
  KarateClub-semantic: {<<: *karate, settings: {<<: *karate-full, structural: false}}
  KarateClub-semantic-no-fetch: {<<: *karate, settings: {<<: *karate-full, structural: false, fetch_weight: 0}}

graph:
  NCI-TPSA: &nci
    data: NCI-TPSA
    schedule: full
    seeds: [0]
    settings: &nci-full {epochs: 4, width: 48, blocks: 1, validate_every: 1}
  NCI-TPSA-structural: {<<: *nci, settings: {<<: *nci-full, semantic: false}}
  NCI-TPSA-semantic-no-fetch: {<<: *nci, settings: {<<: *nci-full, structural: false}}

# Your datasets, such as `Elements: {task: kg, data: examples/elements.csv}`.
own: {}

hops:
  UMLS-hops: {data: UMLS}

timing:
  UMLS-timing: {task: kg, data: UMLS, rounds: 3}

run_pcqm4m: []
report: [all]
refresh: []
