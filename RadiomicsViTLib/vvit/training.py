"""Training an ensemble of vViTs, all members in one pass."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Array, Bools, Floats, Ints
from ..errors import RadiomicsViTError
from ..stats.metrics import ratio
from .architecture import Architecture, parameter_shapes
from .device import choose_device
from .ensemble import Ensemble
from .examples import Examples, Ridge, fit_tokeniser
from .forward import Tensor, forward
from .imputation import Imputer
from .module import TORCH, VViT
from .settings import Training

if TYPE_CHECKING:
    import torch
else:
    from .module import torch

_NOISE_TOKEN_LENGTH = 16


def train_ensemble(
    examples: Examples,
    kept: Bools,
    architecture: Architecture,
    training: Training,
    *,
    seed: int = 0,
    device: str = "cpu",
    on_epoch: Callable[[Floats], object] | None = None,
) -> Ensemble:
    """Train one network for each row of `kept` (members, lesions), on the lesions that it marks.

    The linear path is ridge regression, solved exactly and then held fixed. The transformer starts with no opinion.
    `on_epoch` gets the losses of `_Batches.losses` after each epoch. Asking for them changes no weight.
    """
    rng = np.random.default_rng(seed)
    tokeniser = fit_tokeniser(examples, training.scaling)
    regression, ridge = Ridge(examples, tokeniser, training.consistency), None
    split = tokeniser.split
    # Batches take whole rows, which is faster where each lies in one piece.
    scaled, present = np.ascontiguousarray(regression.scaled), np.ascontiguousarray(regression.present)
    if architecture.linear_path or training.distillation:
        weights, intercepts = zip(*(regression.fit(lesions, training.ridge) for lesions in kept), strict=True)
        ridge = (np.array(weights, np.float32), np.array(intercepts, np.float32)[:, None])
    units = int((kept @ examples.counts if training.unit == "slice" else kept.sum(axis=1)).max())
    steps = math.ceil(units / training.batch_size)
    chosen = choose_device(
        device,
        step_operations=_operations(architecture, split) * len(kept) * units / steps,
        steps=steps * (training.pretraining_epochs + training.epochs),
    )
    batches = _Batches(examples, kept, scaled, present, split, regression.imputer, ridge, training, rng, chosen)

    phases = [(replace(architecture, head="mlp"), training.pretraining_epochs), (architecture, training.epochs)]
    parameters: dict[str, Floats] = {}
    for sizes, epochs in phases[not training.pretraining_epochs :]:
        network = VViT(split, sizes, members=len(kept), outputs=examples.loss.outputs, seed=int(rng.integers(2**31)))
        start = {name: array for name, array in parameters.items() if not name.startswith("head")}
        if ridge and architecture.linear_path:
            start |= {"linear_path": ridge[0], "head_bias": ridge[1]}
            network.get_parameter("linear_path").requires_grad_(False)
        network.load_state_dict({name: torch.from_numpy(array) for name, array in start.items()}, strict=False)
        _optimise(network.to(batches.device), batches, epochs, on_epoch)
        parameters = network.arrays()
    if not all(np.isfinite(array).all() for array in parameters.values()):
        raise RadiomicsViTError("Training diverged. Lower the recipe's learning_rate.")
    return Ensemble(architecture=architecture, tokeniser=tokeniser, parameters=parameters, imputer=regression.imputer)


@dataclass(frozen=True, eq=False)
class _Batches:
    """Each member's own shuffled and perturbed batches. All chance comes from `rng`, whatever the device."""

    examples: Examples
    kept: Bools
    scaled: Floats
    present: Bools
    split: tuple[int, ...]
    imputer: Imputer | None
    ridge: tuple[Floats, Floats] | None
    training: Training
    rng: np.random.Generator
    device: torch.device

    def epoch(self) -> Iterator[tuple[Floats, Bools, Ints, Floats]]:
        """Values, present tokens, lesions and weights, each (members, batch, ...)."""
        examples, training, rng = self.examples, self.training, self.rng
        lesion_index = examples.lesion_index
        units = self.kept[:, lesion_index] if training.unit == "slice" else self.kept
        # Members have nearly the same number of units. Those with fewer take a few twice.
        drawn = np.array([np.resize(rng.permutation(np.flatnonzero(own)), units.sum(axis=1).max()) for own in units])
        if training.unit == "lesion":
            drawn = examples.starts[drawn] + rng.integers(examples.counts[drawn])
        mean_weight = examples.weights[lesion_index[drawn]].mean()
        for rows in np.array_split(drawn, -(-drawn.shape[1] // training.batch_size), axis=1):
            values, present = self._perturbed(self.scaled[rows], self.present[rows])
            yield (
                values,
                present,
                lesion_index[rows],
                examples.weights[lesion_index[rows]] / (mean_weight * rows.shape[1]),
            )

    def gradient(self, scores: Floats, values: Floats, lesions: Ints, weights: Floats) -> Floats:
        """The gradient of each member's loss by its `scores` (members, batch, outputs).

        It is what the scores predict less what was observed. So to move the observations towards the opinion of ridge
        regression is to take away a share of that model's own gradient, whatever the loss.
        """

        def residuals(scores: Floats) -> Floats:
            members = zip(scores, self.examples.targets[lesions], weights, strict=True)
            return np.array([self.examples.loss(*member)[1] for member in members])

        if self.ridge and self.training.distillation:
            return residuals(scores) - self.training.distillation * residuals(values @ self.ridge[0] + self.ridge[1])
        return residuals(scores)

    def losses(self, network: VViT) -> Floats:
        """(members, 2): the mean loss of a member's own lesions, and of those that it leaves out (NaN if none).

        Each lesion is scored on its middle slice, unperturbed. The loss of those left out is what they add to that of
        the others, which for Cox's partial likelihood keeps their risk sets whole.
        """
        examples, members = self.examples, len(self.kept)
        slices = (
            examples.counts if examples.versions is None else np.add.reduceat(examples.versions == 0, examples.starts)
        )
        rows = np.tile(examples.starts + slices // 2, (members, 1))
        values, present = self.scaled[rows], self.present[rows]
        if self.imputer:
            values, present = self.imputer(values, present, self.split)
        with torch.no_grad():
            parameters, inputs = dict(network.named_parameters()), (self.tensor(values), self.tensor(present))
            scores = forward(parameters, network.architecture, network.split, *inputs, TORCH).cpu().numpy()
        losses = np.empty((members, 2))
        for member, kept in enumerate(self.kept):
            of_all = examples.loss(scores[member], examples.targets, examples.weights)[0]
            of_kept = examples.loss(scores[member, kept], examples.targets[kept], examples.weights[kept])[0]
            totals = np.array([examples.weights[kept].sum(), examples.weights[~kept].sum()])
            losses[member] = ratio(np.array([of_kept, of_all - of_kept]), totals)
        return losses

    def _perturbed(self, values: Floats, present: Bools) -> tuple[Floats, Bools]:
        training, split = self.training, self.split
        if training.token_dropout:
            present = present & (self.rng.random(present.shape) >= training.token_dropout)
        if training.noise:
            sd = training.noise * np.sqrt(np.minimum(np.repeat(split, split) / _NOISE_TOKEN_LENGTH, 1))
            values = values + self.rng.standard_normal(values.shape, np.float32) * sd.astype(np.float32)
        if not present.all():
            values = values * np.repeat(present, split, axis=-1)
        return self.imputer(values, present, split) if self.imputer else (values, present)

    def tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array.astype(np.float32, copy=False)).to(self.device)


def _optimise(network: VViT, batches: _Batches, epochs: int, on_epoch: Callable[[Floats], object] | None) -> None:
    """The examples' loss and Adam. The members' losses add up, and each gradient is its own member's alone."""
    from torch.optim.adamw import adamw

    training, parameters = batches.training, dict(network.named_parameters())
    learnt = [parameter for parameter in parameters.values() if parameter.requires_grad]
    # The parameters become views of one vector: for a network this small, Adam's cost is in their number.
    vector = torch.nn.utils.parameters_to_vector(learnt).detach()
    torch.nn.utils.vector_to_parameters(vector, learnt)
    # Adam as a function, since its class imports torch's compiler, which takes longer than training a small network.
    state: tuple[Any, ...] = [torch.zeros_like(vector)], [torch.zeros_like(vector)], [], [vector.new_zeros(())]
    adam: dict[str, Any] = {
        "beta1": 0.9,
        "beta2": 0.999,
        "eps": 1e-8,
        "amsgrad": False,
        "maximize": False,
        "fused": True,
    }
    rate = training.learning_rate
    for _ in range(epochs):
        for values, present, lesions, weights in batches.epoch():
            there = None if present.all() else batches.tensor(present)
            scores = forward(parameters, network.architecture, network.split, batches.tensor(values), there, TORCH)
            pushes = batches.tensor(batches.gradient(scores.detach().cpu().numpy(), values, lesions, weights))
            gradient = torch.cat([part.flatten() for part in torch.autograd.grad(scores, learnt, pushes)])
            adamw([vector], [gradient], *state, lr=rate, weight_decay=training.weight_decay, **adam)
        rate *= training.decay
        if on_epoch:
            on_epoch(batches.losses(network))


def _operations(architecture: Architecture, split: tuple[int, ...]) -> int:
    """About how many floating-point operations one row costs one network: six for each use of a weight."""
    shapes = parameter_shapes(architecture, split)
    return sum(6 * math.prod(shape) * (len(split) + 1 if "block" in name else 1) for name, shape in shapes.items())
