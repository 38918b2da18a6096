"""Graph property prediction as the trainer sees it: batches of like size, the L1 loss, and MAE."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from det.core.data import split_number
from det.core.device import compiler, resolve, seeded
from det.core.errors import DetError
from det.graph.config import MOST_PAIRS, GraphConfig
from det.graph.model import GraphModel
from det.graph.molecules import Batch, Molecules, Padder

_JITTER = 5  # atoms of noise on the sizes that group molecules, so that batches differ between epochs
_SHAPES = 6  # padded sizes in a compiled step, which needs a graph for each


class GraphTask:
    """Regression of one number for each molecule."""

    search_every, metric, higher_is_better, compilable = 0, "mae", False, True
    model_type: Callable[..., GraphModel] = GraphModel

    def __init__(self, molecules: Molecules, config: GraphConfig) -> None:
        self.molecules, self.config = molecules, config
        self.device = device = resolve(config.device)
        self.pad = Padder(molecules, device)
        self.train = self.members("train")
        self.members("valid")  # its lack is an error now, and not after an epoch
        self.steps_per_epoch = -(-len(self.train) // config.batch_size)
        self.multiple = -(-int(molecules.sizes.max()) // _SHAPES) if compiler(config.compile, device) else 1
        features, channels = molecules.atoms.size(1), molecules.pairs.size(1) - 1
        with seeded(device, config.seed):
            self.model = self.model_type(features, channels, molecules.targets[self.train], config).to(device)

    def members(self, split: str) -> Tensor:
        chosen = (self.molecules.splits == split_number(split)).nonzero()[:, 0]
        if not len(chosen):
            raise DetError(f"this dataset has no {split} molecules with a known target")
        return chosen

    def search(self) -> None:
        """Nothing is fetched."""

    def batches(self) -> Iterator[Batch]:
        """Equal batches of molecules of about one size. A few molecules come twice, to fill the last."""
        steps, sizes = self.steps_per_epoch, self.molecules.sizes
        order = self.train[torch.randperm(len(self.train))]
        order = torch.cat([order, order[: -len(order) % steps]])
        groups = order[(sizes[order] + _JITTER * torch.rand(len(order))).argsort()].view(steps, -1)
        groups = groups[torch.randperm(steps)]
        return map(self.pad, groups.to(self.device), self._padded(sizes[groups].amax(1)).tolist())

    def shapes(self) -> Iterator[Batch]:
        smallest = self.train[self.molecules.sizes[self.train].argmin()]
        chosen = smallest.repeat(-(-len(self.train) // self.steps_per_epoch)).to(self.device)
        return (self.pad(chosen, n) for n in self._padded(self.molecules.sizes[self.train]).unique().tolist())

    def _padded(self, sizes: Tensor) -> Tensor:
        return (sizes + self.multiple - 1) // self.multiple * self.multiple

    def loss(self, batch: Batch) -> Tensor:
        error: Tensor = self.model(batch) - batch.targets
        return error.abs().mean() / self.model.scale  # so that the target's units do not change training

    @torch.no_grad()
    def predict(self, pad: Padder, chosen: Tensor) -> Tensor:
        """The prediction for each of the `chosen` among `pad`'s molecules, in that order."""
        sizes, predictions = pad.data.sizes.cpu()[chosen], torch.empty(len(chosen))
        self.model.eval()
        for places in sizes.argsort().split(max(1, min(self.config.batch_size, MOST_PAIRS // int(sizes.max()) ** 2))):
            predictions[places] = self.model(pad(chosen[places].to(self.device), int(sizes[places].max()))).cpu()
        return predictions

    def errors(self, split: str) -> Tensor:
        """The absolute error of each molecule of a split, in the dataset's order."""
        members = self.members(split)
        return (self.predict(self.pad, members) - self.molecules.targets[members]).abs().double()

    def evaluate(self, split: str) -> dict[str, float]:
        """The mean absolute error over molecules."""
        return {"mae": self.errors(split).mean().item()}
