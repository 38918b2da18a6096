"""Graph property prediction as the trainer sees it: batches of like size, the L1 loss, and MAE."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from det.core.data import split_number
from det.core.device import compiler, resolve, seeded
from det.core.errors import DetError
from det.core.parallel import processes
from det.graph.config import GraphConfig
from det.graph.model import GraphModel
from det.graph.molecules import Batch, Molecules, Padder

_JITTER = 2  # atoms of noise on the sizes that group molecules, so that batches differ between epochs
_SHAPES = 6  # padded sizes in a compiled step, which needs a graph for each
_USUAL = 128  # atoms. Memory grows with their square, so larger molecules go in small batches of their own.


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
        # Each size class, with its number of batches.
        self.classes = [
            (self.train[at], -(-len(at) // most)) for at, most in self._by_size(molecules.sizes[self.train])
        ]
        self.steps_per_epoch = sum(steps for _, steps in self.classes)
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
        """Batches of molecules of about one size. A few molecules come twice, so that those of a class are equal."""
        batches: list[tuple[Tensor, int]] = []
        for members, steps in self.classes:
            order = members[torch.randperm(len(members))][torch.arange(steps * _rows(members, steps)) % len(members)]
            groups = order[(self.molecules.sizes[order] + _JITTER * torch.rand(len(order))).argsort()].view(steps, -1)
            padded = self._padded(self.molecules.sizes[groups].amax(1), members)
            batches += zip(groups.to(self.device), padded.tolist(), strict=True)
        return (self.pad(*batches[number]) for number in torch.randperm(len(batches)).tolist())

    def shapes(self) -> Iterator[Batch]:
        for members, steps in self.classes:
            sizes = self.molecules.sizes[members]
            smallest = members[sizes.argmin()].repeat(_rows(members, steps)).to(self.device)
            yield from (self.pad(smallest, n) for n in self._padded(sizes, members).unique().tolist())

    def loss(self, batch: Batch) -> Tensor:
        error: Tensor = self.model(batch) - batch.targets
        return error.abs().mean() / self.model.scale  # so that the target's units do not change training

    @torch.no_grad()
    def predict(self, pad: Padder, chosen: Tensor) -> Tensor:
        """The prediction for each of the `chosen` among `pad`'s molecules, in that order."""
        sizes, predictions = pad.data.sizes.cpu()[chosen], torch.empty(len(chosen))
        self.model.eval()
        for at, most in self._by_size(sizes):
            for places in at[sizes[at].argsort()].split(most):
                predictions[places] = self.model(pad(chosen[places].to(self.device), int(sizes[places].max()))).cpu()
        return predictions

    def errors(self, split: str) -> Tensor:
        """The absolute error of each molecule of a split, in the dataset's order."""
        members = self.members(split)
        return (self.predict(self.pad, members) - self.molecules.targets[members]).abs().double()

    def evaluate(self, split: str) -> dict[str, float]:
        """The mean absolute error over molecules."""
        return {"mae": self.errors(split).mean().item()}

    def _by_size(self, sizes: Tensor) -> Iterator[tuple[Tensor, int]]:
        """The places of the molecules of up to 128 atoms, up to 256 and so on, with the most that a batch takes."""
        doublings = (sizes / _USUAL).log2().ceil().clamp(min=0).long()
        for number in doublings.unique().tolist():
            most = min(self.config.batch_size, max(1, 64 // 4**number)) if number else self.config.batch_size
            yield (doublings == number).nonzero()[:, 0], most

    def _padded(self, sizes: Tensor, members: Tensor) -> Tensor:
        compiled = compiler(self.config.compile, self.device)
        multiple = -(-int(self.molecules.sizes[members].max()) // _SHAPES) if compiled else 1
        return (sizes + multiple - 1) // multiple * multiple


def _rows(members: Tensor, steps: int) -> int:
    """The molecules in a batch: at least one for each process."""
    return max(-(-len(members) // steps), processes())
