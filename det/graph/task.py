"""Graph property prediction as the trainer sees it: batches of like size, the loss, and the score."""

import math
from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from det.core.data import split_number
from det.core.device import compiler, resolve, seeded
from det.core.parallel import processes
from det.core.trainer import Term
from det.errors import DetError, warn
from det.graph.config import GraphConfig
from det.graph.model import GraphModel
from det.graph.molecules import Batch, Molecules, Padder
from det.graph.plus import PlusModel

_JITTER = 2  # atoms of noise on the sizes that group molecules, so that batches differ between epochs
_SHAPES = 6  # padded sizes in a compiled step, which needs a graph for each
_USUAL = 128  # atoms. Memory grows with their square, so larger molecules go in small batches of their own.


class GraphTask:
    """Regression, or binary classification, of one or more targets of each molecule."""

    search_every = 0

    def __init__(self, molecules: Molecules, config: GraphConfig) -> None:
        self.molecules, self.config = molecules, config
        self.higher_is_better = config.objective == "classification"
        self.metric = "roc_auc" if self.higher_is_better else "mae"
        self.device = device = resolve(config.device)
        self.pad = Padder(molecules, device)
        self.train = self.members("train")
        held_out = molecules.targets[self.members("valid")]  # a lack is an error now, and not after an epoch
        if math.isnan(self.score(held_out.nan_to_num(), held_out)):
            raise DetError("the validation molecules are all of one class, so no ROC-AUC can choose an epoch")
        # Each size class, with its number of batches.
        self.classes = [
            (self.train[at], -(-len(at) // most)) for at, most in self._by_size(molecules.sizes[self.train])
        ]
        self.steps_per_epoch = sum(steps for _, steps in self.classes)
        features, channels = molecules.atoms.size(1), molecules.pairs.size(1) - 1
        model_type = PlusModel if config.label == "det+" else GraphModel
        with seeded(device, config.seed):
            self.model = model_type(features, channels, molecules.targets[self.train], config).to(device)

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

    def finish(self, seconds: dict[str, float]) -> None:
        """Nothing is left to learn."""

    def terms(self) -> list[Term]:
        return [Term(self.loss, compilable=True)]

    def loss(self, batch: Batch) -> Tensor:
        outputs, known, targets = self.model(batch), ~batch.targets.isnan(), batch.targets.nan_to_num()
        if self.metric == "roc_auc":
            losses = F.binary_cross_entropy_with_logits(outputs, targets, reduction="none")
        else:
            losses = (outputs - targets).abs() / self.model.scale  # so that the target's units do not change training
        return (losses * known).sum() / known.sum().clamp(min=1)

    @torch.no_grad()
    def predict(self, pad: Padder, chosen: Tensor) -> Tensor:
        """The prediction, or probability, for each of the `chosen` among `pad`'s molecules, in that order."""
        sizes, predictions = pad.data.sizes.cpu()[chosen], torch.empty(len(chosen), *self.model.shift.shape)
        self.model.eval()
        for at, most in self._by_size(sizes):
            for places in at[sizes[at].argsort()].split(most):
                predictions[places] = self.model(pad(chosen[places].to(self.device), int(sizes[places].max()))).cpu()
        return predictions.sigmoid() if self.metric == "roc_auc" else predictions

    def outcomes(self, split: str) -> tuple[Tensor, Tensor]:
        """The predictions and the targets of a split's molecules, in the dataset's order."""
        members = self.members(split)
        return self.predict(self.pad, members), self.molecules.targets[members]

    def score(self, predictions: Tensor, targets: Tensor) -> float:
        """The mean absolute error, or the ROC-AUC, as a mean over the targets that have one."""
        return self._each_score(predictions, targets).nanmean().item() if predictions.isfinite().all() else math.nan

    def _each_score(self, predictions: Tensor, targets: Tensor) -> Tensor:
        predictions, targets = predictions.view(len(targets), -1), targets.view(len(targets), -1)
        if self.metric == "mae":
            return (predictions - targets).abs().double().nanmean(0)
        return torch.stack([_roc_auc(*pair) for pair in zip(predictions.T, targets.T, strict=True)])

    def evaluate(self, split: str) -> dict[str, float]:
        return self.metrics(split, *self.outcomes(split))

    def metrics(self, split: str, predictions: Tensor, targets: Tensor) -> dict[str, float]:
        score = self.score(predictions, targets)
        if math.isnan(score) and split != "valid":  # on validation data, the trainer takes it for divergence
            raise DetError(f"the {split} molecules are all of one class, so they have no ROC-AUC")
        if not self.molecules.names:
            return {self.metric: score}
        each = dict(zip(self.molecules.names, self._each_score(predictions, targets).tolist(), strict=True))
        if unscored := [name for name, value in each.items() if math.isnan(value)]:
            warn(
                f"the {split} molecules have one class or no value of {', '.join(unscored)}, which the mean leaves out"
            )
        return {self.metric: score} | {f"{self.metric}/{name}": each[name] for name in each if name not in unscored}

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


def _roc_auc(scores: Tensor, labels: Tensor) -> Tensor:
    """The chance that a positive scores above a negative, with half for a tie."""
    from scipy.stats import mannwhitneyu  # a slow import

    positive, negative = scores[labels == 1].double(), scores[labels == 0].double()
    pairs = len(positive) * len(negative)
    above = mannwhitneyu(positive, negative, method="asymptotic").statistic / pairs if pairs else math.nan
    return torch.tensor(above, dtype=torch.double)
