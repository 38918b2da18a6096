"""Prints the params.yaml of `make rehearse`: the gpu profile, cut to a few steps of one seed.

Without a GPU it runs on the CPU, where Dynamo still traces each step that a GPU would compile.
"""

import torch
import yaml

from det.paper.pipeline.profile import SECTIONS, Entry, Profile

GPU = torch.cuda.is_available()
FEW_STEPS = {"epochs": 1, "max_steps": 2} | ({} if GPU else {"compile": "trace"})


def shortened(profile: Profile, section: str, name: str) -> Entry:
    entry = profile.entry(section, name)
    if section == "own":
        entry["data"] = f"../{entry['data']}"
    if "settings" in entry:
        entry["settings"] |= FEW_STEPS | ({"ranked_triples": 50} if profile.task(section, name) == "kg" else {})
    once = {"seeds": [0], "rounds": 1, "tuning_splits": 1}
    return entry | {key: value for key, value in once.items() if key in entry}


gpu = Profile.read()
params = {key: value for key, value in gpu.params.items() if key != "base"} | {"device": "cuda" if GPU else "cpu"}
for section in SECTIONS:
    params[section] = {name: shortened(gpu, section, name) for name in gpu.names(section)}
print(yaml.safe_dump(params, sort_keys=False))
