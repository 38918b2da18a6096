"""The tensors of a user's torch_geometric `Data`, each checked for its shape."""

import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.utils import is_sparse, remove_self_loops, to_undirected

from det.errors import DetError
from det.nn.conv import as_edge_index

MASKS = ("train_mask", "val_mask", "test_mask")


def labels_of(data: Data, nodes: int) -> Tensor:
    y = data.y
    if not isinstance(y, Tensor) or y.shape not in ((nodes,), (nodes, 1)) or (y != y.long()).any():
        raise DetError("the data needs `y`: one whole-numbered class for each node, negative where it is unknown")
    if "mask" in data and not data.mask.all():
        raise DetError("`mask` marks some nodes as padding, as after ToDense: give the graph without them")
    return y.flatten().long().cpu()


def features_of(data: Data, nodes: int) -> Tensor | None:
    """Sparse, if there are any."""
    if (x := data.x) is None:
        return None
    if not isinstance(x, Tensor) or x.ndim not in (1, 2) or len(x) != nodes:
        raise DetError(
            f"`x` must be a tensor with a row for each of the {nodes} nodes, and has the shape {list(x.shape)}"
        )
    sparse = (x[:, None] if x.ndim == 1 else x).detach().float().cpu().to_sparse().coalesce()
    if not sparse.values().isfinite().all():
        raise DetError("`x` holds NaN or infinite features")
    return sparse


def edges_of(data: Data, nodes: int) -> Tensor:
    """In both directions, with no self-loops."""
    key = next((key for key in ("edge_index", "adj_t", "adj") if key in data), None)
    edges = torch.empty(2, 0) if key is None else data[key]
    if key in ("adj_t", "adj") or is_sparse(edges):
        if list(edges.size()) != [nodes, nodes]:
            raise DetError(f"`{key}` must have the shape [{nodes}, {nodes}], and has {list(edges.size())}")
        edges = as_edge_index(edges) if is_sparse(edges) else edges.nonzero().T
    if edges.ndim != 2 or len(edges) != 2 or (edges != edges.long()).any():
        raise DetError(f"`edge_index` must hold nodes' numbers in the shape [2, edges], and has {list(edges.shape)}")
    if ((edges < 0) | (edges >= nodes)).any():
        raise DetError(f"`edge_index` names a node outside 0 to {nodes - 1}")
    return to_undirected(remove_self_loops(edges.long().cpu())[0], num_nodes=nodes)


def splits_of(data: Data, labelled: Tensor, seed: int) -> Tensor:
    """Each node's split by the masks, or -1. Some datasets have several splits, one a column, and `seed` picks one."""
    splits = torch.full((len(labelled),), -1)
    for key, number in {**dict(zip(MASKS, range(3), strict=True)), "valid_mask": 1}.items():
        if key not in data:
            continue
        masks = torch.as_tensor(data[key]).cpu()
        if masks.ndim not in (1, 2) or len(masks) != len(labelled) or (masks != masks.bool()).any():
            raise DetError(f"`{key}` must be true or false for each of the {len(labelled)} nodes")
        masks = masks.bool().view(len(labelled), -1)
        mask = masks[:, seed % masks.size(1)] & labelled
        if ((splits[mask] >= 0) & (splits[mask] != number)).any():
            raise DetError(f"`{key}` shares nodes with another mask")
        splits[mask] = number
    return splits
