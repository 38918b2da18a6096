"""Loading a graph from a benchmark's name, a user's tables, or a torch_geometric `Data`."""

from pathlib import Path
from typing import TypeAlias

from torch_geometric.data import Data
from torch_geometric.datasets import Actor, Amazon, KarateClub, Planetoid, WebKB

from det.core.errors import DetError
from det.io.download import benchmark_named, by_torch_geometric, data_folder
from det.io.node.reading import read_graph
from det.io.tables import Source, file_in
from det.node.graph import NodeGraph

NodeData: TypeAlias = str | Path | tuple[Source, Source] | Data
# Each benchmark's loader, and the files that it needs. `Actor`, `Texas` and `Wisconsin` keep their ten fixed splits.
_LOADERS = {
    **dict.fromkeys(["Cora", "CiteSeer", "PubMed"], (Planetoid, "the eight files ind.{}.*")),
    **dict.fromkeys(["Computers", "Photo"], (Amazon, "amazon_electronics_{}.npz")),
    **dict.fromkeys(["Texas", "Wisconsin"], (WebKB, "out1_*.txt and {}_split_*.npz")),
    "Actor": (Actor, "out1_*.txt and film_split_*.npz"),
}
DOWNLOADED = {name: name for name in _LOADERS}  # each with its folder


def load_graph(data: NodeData, seed: int = 0) -> NodeGraph:
    """A benchmark is downloaded when absent. `seed` draws its split, or picks one of its fixed ones."""
    if isinstance(data, Data):
        return NodeGraph.from_data(data, seed)
    if isinstance(data, tuple):
        return read_graph(data[0], data[1], seed)
    if (path := Path(data).expanduser()).is_file():
        raise DetError(f"{path} is a file; give the folder that holds nodes.csv and edges.csv")
    if path.is_dir():
        return read_graph(file_in(path, "nodes"), file_in(path, "edges"), seed)
    name = benchmark_named(data, [*_LOADERS, "KarateClub"])
    graph = KarateClub()[0] if name == "KarateClub" else _benchmark(name)
    if graph.get("train_mask", graph.y).ndim == 1:  # no split, or one that has too few training nodes
        graph = Data(x=graph.x, edge_index=graph.edge_index, y=graph.y)
    return NodeGraph.from_data(graph, seed)


def _benchmark(name: str) -> Data:
    (loader, files), folder = _LOADERS[name], data_folder() / name
    # The loaders disagree on their arguments and on the letter case of their folder. This one is always NAME/.
    places = {"raw_dir": str(folder / "raw"), "processed_dir": str(folder / "processed")}
    with by_torch_geometric(loader.url, files.format(name.lower()), folder / "raw"):
        return type(name, (loader,), places)(str(folder), *[name] * (loader is not Actor))[0]
