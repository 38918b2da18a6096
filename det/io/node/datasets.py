"""Loading a graph from a benchmark's name, a user's tables, or a torch_geometric `Data`."""

from pathlib import Path
from typing import TypeAlias

from torch_geometric.data import Data
from torch_geometric.datasets import Amazon, KarateClub, Planetoid

from det.core.errors import DetError
from det.io.download import benchmark_named, by_torch_geometric, data_folder
from det.io.node.reading import read_graph
from det.io.tables import Source, file_in
from det.node.graph import NodeGraph

NodeData: TypeAlias = str | Path | tuple[Source, Source] | Data
_LOADERS = {"Cora": Planetoid, "CiteSeer": Planetoid, "PubMed": Planetoid, "Computers": Amazon, "Photo": Amazon}
DOWNLOADED = tuple(_LOADERS)


def load_graph(data: NodeData, seed: int = 0) -> NodeGraph:
    """A benchmark is downloaded when absent, and always gets the random split of `seed`."""
    if isinstance(data, Data):
        return NodeGraph.from_data(data, seed)
    if isinstance(data, tuple):
        return read_graph(data[0], data[1], seed)
    if (path := Path(data).expanduser()).is_file():
        raise DetError(f"{path} is a file; give the folder that holds nodes.csv and edges.csv")
    if path.is_dir():
        return read_graph(file_in(path, "nodes"), file_in(path, "edges"), seed)
    name = benchmark_named(data, [*_LOADERS, "KarateClub"])
    if name == "KarateClub":
        graph = KarateClub()[0]
    else:
        files = f"amazon_electronics_{name}.npz" if _LOADERS[name] is Amazon else f"the eight files ind.{name}.*"
        with by_torch_geometric(_LOADERS[name].url, files.lower(), data_folder() / name / "raw"):
            graph = _LOADERS[name](str(data_folder()), name)[0]
    return NodeGraph.from_data(Data(x=graph.x, edge_index=graph.edge_index, y=graph.y), seed)
