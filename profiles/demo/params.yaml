# The demo profile: `make demo`. Its data ships inside PyKEEN, torch_geometric and RDKit.
profile: demo
root: .
device: cpu

kg:
  UMLS: {data: UMLS, schedule: full, seeds: [0]}

node:
  KarateClub: {data: KarateClub, schedule: full, seeds: [0, 1, 2, 3, 4], settings: {epochs: 50}}
  KarateClub-gcn: {data: KarateClub, schedule: full, seeds: [0, 1, 2, 3, 4], settings: {epochs: 50, model: gcn}}

graph:
  NCI-TPSA: {data: NCI-TPSA, schedule: full, seeds: [0], settings: {epochs: 5, width: 48, blocks: 1, validate_every: 1}}

run_pcqm4m: []
