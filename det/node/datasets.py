"""Loading a graph from a benchmark's name, a user's tables, or a torch_geometric `Data`."""

from pathlib import Path
from typing import TypeAlias

import pandas as pd
from torch_geometric.data import Data
from torch_geometric.datasets import Actor, Amazon, KarateClub, Planetoid, WebKB

from det.core.data import random_split
from det.errors import DetError, tell
from det.io.download import benchmark_named, data_folder, download, unpacking
from det.io.tables import Source, file_in
from det.node.graph import NodeGraph
from det.node.reading import read_graph
from det.node.tensors import MASKS

NodeData: TypeAlias = str | Path | tuple[Source, Source] | Data
# Each benchmark's loader. `Actor`, `Texas` and `Wisconsin` keep their ten fixed splits.
_LOADERS = {
    **dict.fromkeys(["Cora", "CiteSeer", "PubMed"], Planetoid),
    **dict.fromkeys(["Computers", "Photo"], Amazon),
    **dict.fromkeys(["Texas", "Wisconsin"], WebKB),
    "Actor": Actor,
}
DOWNLOADED = {name: name for name in _LOADERS}  # each with its folder
# Of each file that we have seen as its source gives it, by its path in the data folder.
SHA256 = pd.read_csv(Path(__file__).with_name("files.csv"), index_col="file")["sha256"].to_dict()


def load_graph(data: NodeData, seed: int = 0) -> NodeGraph:
    """A benchmark is downloaded when absent. `seed` draws its split, or picks one of its fixed ones."""
    if isinstance(data, Data):
        if ignored := sorted(
            set(data.keys()) - {"x", "y", "edge_index", "adj_t", "adj", "num_nodes", "valid_mask", *MASKS}
        ):
            tell(f"the Data: ignored {', '.join(ignored)}")
        return NodeGraph.from_data(data, seed)
    if not isinstance(data, str | Path | tuple):
        raise DetError(f"give a folder, a pair of tables or one homogeneous Data, and not a {type(data).__name__}")
    if isinstance(data, tuple):
        return read_graph(data[0], data[1], seed)
    if (path := Path(data).expanduser()).is_file():
        raise DetError(f"{path} is a file; give the folder that holds nodes.csv and edges.csv")
    if path.is_dir():
        return read_graph(file_in(path, "nodes"), file_in(path, "edges"), seed)
    name = benchmark_named(data, [*_LOADERS, "KarateClub"])
    graph = KarateClub()[0] if name == "KarateClub" else _benchmark(name)
    if graph.get("train_mask", graph.y).ndim == 1:  # no split, or one that has too few training nodes
        splits = random_split(graph.num_nodes, graph.num_nodes // 5, seed)
        graph = Data(graph.x, graph.edge_index, y=graph.y, **{key: splits == n for n, key in enumerate(MASKS)})
    return NodeGraph.from_data(graph, seed)


def _benchmark(name: str) -> Data:
    loader, folder, lower = _LOADERS[name], data_folder() / name, "film" if name == "Actor" else name.lower()
    if loader is Planetoid:
        paths = [f"ind.{lower}.{part}" for part in ("x", "tx", "allx", "y", "ty", "ally", "graph", "test.index")]
    elif loader is Amazon:
        paths = [f"amazon_electronics_{lower}.npz"]
    else:
        paths = [f"new_data/{lower}/out1_{part}.txt" for part in ("node_feature_label", "graph_edges")]
        paths += [f"splits/{lower}_split_0.6_0.2_{number}.npz" for number in range(10)]
    for path in paths:
        file = f"{name}/raw/{Path(path).name}"
        download(f"{loader.url.rstrip('/')}/{path}", data_folder() / file, SHA256.get(file))
    # The loaders disagree on their arguments and on the letter case of their folder. This one is always NAME/.
    placed = type(name, (loader,), {"raw_dir": str(folder / "raw"), "processed_dir": str(folder / "processed")})
    with unpacking(folder / "raw"):
        return (placed(str(folder)) if loader is Actor else placed(str(folder), name))[0]
