# The demo profile: `make demo`. Its data ships inside PyKEEN, torch_geometric and RDKit.
profile: demo
root: .
fingerprints: results/demo/inputs.json
device: cpu

kg:
  UMLS: {data: UMLS, schedule: full, seeds: [0]}
  UMLS-short: &umls {data: UMLS, schedule: short, seeds: [0], settings: {width: 48, epochs: 6}}
  UMLS-dual-no-fetch: {<<: *umls, arm: dual-no-fetch}
  UMLS-structural: {<<: *umls, arm: structural}
  UMLS-infonce: {<<: *umls, arm: det-infonce}
  UMLS-l1: {<<: *umls, arm: det-l1}
  UMLS-l2: {<<: *umls, arm: det-l2}

node:
  KarateClub: &karate {data: KarateClub, schedule: full, seeds: [0, 1, 2], settings: {epochs: 30}}
  KarateClub-gcn: {<<: *karate, arm: gcn}
  KarateClub-graphsage: {<<: *karate, arm: graphsage}
  KarateClub-gat: {<<: *karate, arm: gat}
  KarateClub-dual-no-fetch: {<<: *karate, arm: dual-no-fetch}
  KarateClub-structural: {<<: *karate, arm: structural}
  KarateClub-semantic: {<<: *karate, arm: semantic}
  KarateClub-semantic-no-fetch: {<<: *karate, arm: semantic-no-fetch}

graph:
  NCI-TPSA: &nci
    data: NCI-TPSA
    schedule: full
    seeds: [0]
    settings: {epochs: 4, width: 48, blocks: 1, validate_every: 1}
  NCI-TPSA-structural: {<<: *nci, arm: structural}
  NCI-TPSA-semantic-no-fetch: {<<: *nci, arm: semantic-no-fetch}

planted:
  Families: {data: Families}

# Your datasets, such as `Elements: {task: kg, data: examples/elements.csv}`.
own: {}

hops:
  UMLS-hops: {data: UMLS}

timing:
  UMLS-timing: {task: kg, data: UMLS, rounds: 3}

run_pcqm4m: []
report: [all]
refresh: []
