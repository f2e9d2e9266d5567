"""The small neural network of the breast paper's grid.

It gives the weights of scikit-learn's `MLPClassifier((10,), random_state=seed)`, and a test holds it to that. On fifty
rows that class spends nine tenths of its time between the steps, and the grid fits ten thousand networks. So here, the
networks of a fold take each step together. All arrays have a leading axis of networks.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Floats
from ..prediction.predictor import Network

Examples = tuple[Floats, Array, Floats]
"""The values (rows, features), labels and weights that one network learns from."""

_UNITS = 10
_EPOCHS, _BATCH, _PATIENCE, _TOLERANCE = 200, 200, 10, 1e-4
_WEIGHT_DECAY = 1e-4
_RATE, _MEAN_DECAY, _SQUARE_DECAY, _EPSILON = 1e-3, 0.9, 0.999, 1e-8


class _Batch(NamedTuple):
    """Filled up with rows of no weight, and with features that are 0."""

    inputs: Floats
    """(networks, rows, features + 1). The last column is 1, for the bias."""
    signs: Floats
    weights: Floats


class _Layers:
    """Both layers as views of one `vector`, so that Adam is a few whole-array steps. The last input is the bias."""

    def __init__(self, networks: int, features: int) -> None:
        self.vector = np.zeros((networks, _UNITS * (features + 1) + _UNITS + 1))
        self.first = self.vector[:, : -_UNITS - 1].reshape(networks, _UNITS, features + 1)
        self.second = self.vector[:, None, -_UNITS - 1 :]

    def start(self, number: int, features: int, random: np.random.RandomState) -> None:
        """Glorot's random weights for one network, drawn as scikit-learn draws them."""
        first = random.uniform(-1, 1, (features + 1, _UNITS)) * math.sqrt(6 / (features + _UNITS))
        self.first[number, :, :features], self.first[number, :, -1] = first[:-1].T, first[-1]
        self.second[number] = random.uniform(-1, 1, _UNITS + 1) * math.sqrt(6 / (_UNITS + 1))

    def network(self, number: int, features: int) -> Network:
        first, second = self.first[number].T.copy(), self.second[number].T.copy()
        return Network(hidden_weights=first[:features], hidden_bias=first[-1], weights=second[:-1], bias=second[-1])


def fit_networks(problems: Sequence[Examples], seed: int) -> list[Network]:
    """For each of `problems`, Adam on its weighted cross-entropy."""
    groups: dict[tuple[str, int], list[int]] = {}
    for number, (values, _, _) in enumerate(problems):
        rows, features = values.shape
        # Within a group, little has to be filled up. A network with several batches shuffles them in its own way.
        group = ("by width", features.bit_length()) if rows <= _BATCH else ("alone", number)
        groups.setdefault(group, []).append(number)
    networks: dict[int, Network] = {}
    for numbers in groups.values():
        networks |= zip(numbers, _fit_together([problems[number] for number in numbers], seed), strict=True)
    return [networks[number] for number in range(len(problems))]


def _fit_together(problems: Sequence[Examples], seed: int) -> list[Network]:
    widths, everything = [values.shape[1] for values, _, _ in problems], _stacked(problems)
    layers, gradient, decay = (_Layers(len(problems), max(widths)) for _ in range(3))
    decay.first[:, :, :-1] = decay.second[:, :, :-1] = _WEIGHT_DECAY
    random = np.random.RandomState()
    for number, features in enumerate(widths):
        random.seed(seed)
        layers.start(number, features, random)
    mean, square = np.zeros((2, *layers.vector.shape))
    best, stalled, steps = np.full(len(problems), np.inf), np.zeros(len(problems), dtype=int), 0
    finished: dict[int, Network] = {}
    for batches in _epochs(everything, random):
        loss = np.zeros(len(problems))
        for batch in batches:
            share = batch.signs.shape[1] / everything.signs.shape[1]
            loss += share * _loss_and_gradient(layers, batch, decay, gradient)
            slope, steps = gradient.vector, steps + 1
            mean += (1 - _MEAN_DECAY) * (slope - mean)
            square += (1 - _SQUARE_DECAY) * (slope * slope - square)
            rate = _RATE * math.sqrt(1 - _SQUARE_DECAY**steps) / (1 - _MEAN_DECAY**steps)
            layers.vector -= rate * mean / (np.sqrt(square) + _EPSILON)
        stalled, best = (stalled + 1) * (loss > best - _TOLERANCE), np.minimum(best, loss)
        for number in (stalled > _PATIENCE).nonzero()[0].tolist():
            if number not in finished:
                finished[number] = layers.network(number, widths[number])
        if len(finished) == len(problems):
            break
    return [finished.get(number) or layers.network(number, features) for number, features in enumerate(widths)]


def _stacked(problems: Sequence[Examples]) -> _Batch:
    rows, features = np.max([values.shape for values, _, _ in problems], axis=0)
    inputs, (signs, weights) = np.zeros((len(problems), rows, features + 1)), np.zeros((2, len(problems), rows))
    inputs[:, :, -1] = 1
    for number, (values, labels, row_weights) in enumerate(problems):
        inputs[number, : len(values), : values.shape[1]] = values
        signs[number, : len(values)], weights[number, : len(values)] = 2.0 * labels - 1, row_weights
    return _Batch(inputs, signs, weights)


def _epochs(everything: _Batch, random: np.random.RandomState) -> Iterator[list[_Batch]]:
    """The batches of each."""
    order = np.arange(everything.signs.shape[1])
    for _ in range(_EPOCHS):
        if len(order) <= _BATCH:
            yield [everything]
        else:
            order = order[random.permutation(len(order))]
            parts = np.split(order, range(_BATCH, len(order), _BATCH))
            yield [_Batch(*(array[:, part] for array in everything)) for part in parts]


def _loss_and_gradient(layers: _Layers, batch: _Batch, decay: _Layers, gradient: _Layers) -> Floats:
    """Each network's mean loss with its penalty. The gradient of that is written to `gradient`."""
    output_weights, output_bias = layers.second[:, :, :-1], layers.second[:, :, -1]
    hidden = np.maximum(layers.first @ batch.inputs.swapaxes(1, 2), 0)  # (networks, units, rows)
    losses = np.logaddexp(0, -batch.signs * ((output_weights @ hidden)[:, 0] + output_bias))
    errors = (batch.weights * batch.signs * np.expm1(-losses))[:, None]
    gradient.second[:, :, :-1], gradient.second[:, :, -1] = errors @ hidden.swapaxes(1, 2), errors.sum(axis=2)
    gradient.first[:] = (output_weights.swapaxes(1, 2) @ errors * (hidden > 0)) @ batch.inputs
    penalty, totals = decay.vector * layers.vector, batch.weights.sum(axis=1)
    gradient.vector += penalty
    gradient.vector /= totals[:, None]
    return ((batch.weights * losses).sum(axis=1) + np.einsum("np,np->n", penalty, layers.vector) / 2) / totals
