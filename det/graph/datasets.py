"""The molecule benchmarks. Each is encoded once, and then read from a cache beside its raw files."""

import csv
import gzip
import zipfile
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from det.core.data import random_split
from det.errors import DetError
from det.graph.config import GraphConfig
from det.graph.molecules import Molecule, Molecules
from det.io.download import benchmark_named, data_folder, download, unpacking
from det.io.files import read_tensors, replacing, write_tensors
from det.io.tables import Chosen, Source

OGB = "https://dgl-data.s3-accelerate.amazonaws.com/dataset/OGB-LSC"
_ARCHIVES = {"PCQM4M": "pcqm4m_kddcup2021", "PCQM4Mv2": "pcqm4m-v2"}
_SAMPLE, _NCI = "PCQM4Mv2-sample", "NCI-TPSA"
DOWNLOADED = {name: name for name in ("ZINC", *_ARCHIVES, _SAMPLE)}  # each with its folder
_CACHE = "encoded-1.safetensors"  # the number changes with the encoding


def load_molecules(data: Source, columns: Chosen = None, **settings: Any) -> Molecules:
    """Load a table of SMILES, as `settings` say, or a benchmark by name, downloading it if it is absent."""
    config = GraphConfig.of(settings)
    if isinstance(data, pd.DataFrame) or Path(data).expanduser().is_file():
        require_rdkit()
        from det.graph.reading import read_molecules

        return read_molecules(data, config, columns)
    name = benchmark_named(data, [*DOWNLOADED, _NCI])
    if config.split != "random":
        raise DetError(f"{name} has a fixed split; the setting 'split' is for a table of your own")
    folder = data_folder() / name
    if not (folder / _CACHE).exists():
        molecules = _zinc(folder) if name == "ZINC" else _from_smiles(name, folder / "raw")
        write_tensors(folder / _CACHE, molecules.stored().tensors)
    return Molecules.of(read_tensors(folder / _CACHE))


def require_rdkit() -> None:
    if not (find_spec("rdkit") and find_spec("joblib")):
        raise DetError("reading SMILES needs RDKit: pip install rdkit joblib")


def _zinc(folder: Path) -> Molecules:
    from torch_geometric.datasets import ZINC

    parts, raw = ("train", "val", "test"), folder / "raw"
    if absent := [f"{part}.pickle" for part in parts if not (raw / f"{part}.pickle").exists()]:
        try:
            with zipfile.ZipFile(download(ZINC.url, raw / "molecules.zip")) as archive:
                for name in absent:
                    with replacing(raw / name) as scratch:
                        scratch.write_bytes(archive.read(f"molecules/{name}"))
        except (zipfile.BadZipFile, KeyError) as error:
            raise DetError(f"{raw / 'molecules.zip'} is damaged ({error}): delete it to download it again") from None
    for part in parts:
        download(ZINC.split_url.format(part), raw / f"{part}.index")
    with unpacking(raw):
        splits = [ZINC(str(folder), subset=True, split=part) for part in parts]
    return Molecules.encode(
        [
            Molecule(m.x.numpy(), m.edge_index.numpy(), m.edge_attr.numpy()[:, None] == [1, 2, 3], m.y.item(), number)
            for number, split in enumerate(splits)
            for m in split
        ]
    )


def _from_smiles(name: str, raw: Path) -> Molecules:
    require_rdkit()
    from det.graph.smiles import encode_smiles

    if name in _ARCHIVES:
        archive = download(f"{OGB}/{_ARCHIVES[name]}.zip", raw / f"{_ARCHIVES[name]}.zip")
        try:
            return encode_smiles(_ogb_rows(archive))
        except (zipfile.BadZipFile, KeyError) as error:
            raise DetError(f"{archive} is damaged ({error}): delete it to download it again") from None
    targets = _nci_targets() if name == _NCI else _sample_targets(raw / "data.csv.gz")
    splits = random_split(len(targets), len(targets) // 10, seed=0).tolist()
    return encode_smiles(
        (smiles, targets[smiles], split) for smiles, split in zip(sorted(targets), splits, strict=True)
    )


def _ogb_rows(path: Path) -> Iterator[tuple[str, float, int]]:
    """The training and validation rows. OGB withholds the targets of the others."""
    with zipfile.ZipFile(path) as archive:
        # The file holds NumPy arrays, pickled under NumPy 1's names. Nothing else may be unpickled.
        rebuild: Any = np.empty(0).__reduce__()[0]
        arrays = [rebuild, (rebuild, "numpy.core.multiarray._reconstruct"), np.ndarray, np.dtype, np.dtypes.Int64DType]
        with archive.open(f"{path.stem}/split_dict.pt") as file, torch.serialization.safe_globals(arrays):
            members = torch.load(file, weights_only=True)
        splits = np.full(sum(map(len, members.values())), -1)
        splits[members["train"]], splits[members["valid"]] = 0, 1
        with gzip.open(archive.open(f"{path.stem}/raw/data.csv.gz"), "rt", encoding="utf-8") as table:
            for row, split in zip(csv.DictReader(table), splits, strict=True):
                if split >= 0:
                    yield row["smiles"], float(row["homolumogap"]), int(split)


def _sample_targets(path: Path) -> dict[str, float]:
    """Each distinct molecule's gap, by canonical SMILES, so that none can fall into two splits."""
    from rdkit import Chem

    if not path.exists():
        raise DetError(f"{_SAMPLE} has no download: put rows of PCQM4Mv2's data.csv.gz at {path}")
    with gzip.open(path, "rt", encoding="utf-8") as table:
        return {Chem.CanonSmiles(row["smiles"]): float(row["homolumogap"]) for row in csv.DictReader(table)}


def _nci_targets() -> dict[str, float]:
    """The polar surface area that RDKit computes for the NCI molecules that it ships and can parse."""
    from rdkit import Chem, RDConfig
    from rdkit.Chem.rdMolDescriptors import CalcTPSA

    from det.graph.smiles import parse

    lines = Path(RDConfig.RDDataDir, "NCI", "first_5K.smi").read_text(encoding="utf-8").splitlines()
    return {Chem.MolToSmiles(mol): CalcTPSA(mol) for line in lines if (mol := parse(line.split()[0]))}
