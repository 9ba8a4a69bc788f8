"""A sequence of layers and a loss. Every optimizer and all of inspection/ use this forward and backward pass."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.network.layers import Layer, WeightedLayer
from digitlab.model.network.losses import Loss
from digitlab.model.network.parameters import count_parameters, count_weights, split_by_layer


class Network:
    """The cost of m examples is C = (1/m) Σ loss + (decay/2) Σ w², where `decay` is λ/n for n training examples.

    `parameters` holds all weights and biases in one vector, and `gradient` holds ∂C/∂parameters in the same order.
    Inputs x are (features, m). Targets y and the last layer's weighted inputs zᴸ, the logits, are (classes, m).
    """

    def __init__(self, layers: Sequence[Layer], loss: Loss, parameters: Array | None = None) -> None:
        self.layers = [replace(layer) for layer in layers]  # Copies, because `attach` binds a layer to one network.
        self.loss = loss
        self.weighted_layers = [layer for layer in self.layers if isinstance(layer, WeightedLayer)]
        self.parameters = np.zeros(count_parameters(layers), np.float32) if parameters is None else parameters
        self.gradient = np.zeros(self.parameters.shape, self.parameters.dtype)
        self.weights = self.parameters[: count_weights(layers)]
        parameter_views = split_by_layer(self.weighted_layers, self.parameters)
        gradient_views = split_by_layer(self.weighted_layers, self.gradient)
        for layer, layer_parameters, layer_gradient in zip(
            self.weighted_layers, parameter_views, gradient_views, strict=True
        ):
            layer.attach(layer_parameters, layer_gradient)

    def forward(self, x: Array) -> list[Array]:
        """Return [x, z², a², z³, ..., zᴸ]: the input, then each layer's outputs. The backward pass needs them all."""
        values = [x]
        for layer in self.layers:
            values.append(layer.forward(values[-1]))
        return values

    def backward(self, values: list[Array], delta: Array) -> Iterator[tuple[Layer, Array, Array]]:
        """Propagate `delta` = δᴸ from the last layer to the first, through the `values` that `forward` returned.

        Yield (layer, inputs, ∂C/∂outputs), which for a weighted layer is (layer, aˡ⁻¹, δˡ). Each step is computed
        only when the caller asks for the next item.
        """
        output_gradient = delta
        for index in reversed(range(len(values) - 1)):
            layer, inputs, outputs = self.layers[index], values[index], values[index + 1]
            yield layer, inputs, output_gradient
            # BP2. This layer's inputs are the previous layer's outputs.
            output_gradient = layer.backward(inputs, outputs, output_gradient)

    def backpropagate(self, x: Array, y: Array, decay: float = 0.0) -> Array:
        """Set `gradient` to the gradient of the cost on the batch (x, y), and return zᴸ."""
        m = x.shape[-1]
        values = self.forward(x)
        output_delta = self.loss.compute_delta(values[-1], y) / m  # BP1, with the cost's factor 1/m
        for layer, a, delta in self.backward(values, output_delta):  # BP2
            layer.compute_gradient(a, delta)  # BP3 and BP4
            if layer is self.weighted_layers[0]:
                break  # No earlier layer has parameters.
        self.add_decay(decay)
        return values[-1]

    def add_decay(self, decay: float) -> None:
        """Add decay × w, the gradient of the L2 penalty, to `gradient`. Biases are not penalized."""
        if decay:
            self.gradient[: self.weights.size] += decay * self.weights

    def compute_cost(self, z: Array, y: Array, decay: float = 0.0) -> float:
        """Return C for the logits `z` and the targets `y`."""
        return self.loss.compute_total(z, y) / int(z.shape[-1]) + self.compute_penalty(decay)

    def compute_penalty(self, decay: float) -> float:
        """Return the L2 penalty, (decay/2) Σ w²."""
        return decay / 2 * float(self.weights @ self.weights) if decay else 0.0

    def compute_logits(self, x: Array) -> Array:
        """Return `forward(x)[-1]` without keeping the intermediate values, which saves memory in inference."""
        return reduce(lambda inputs, layer: layer.forward(inputs), self.layers, x)

    def compute_input_gradient(self, values: list[Array], delta: Array) -> Array:
        """Return ∂C/∂x, which takes one more backward step than training does. The arguments are as in `backward`."""
        *_, (first_layer, x, output_gradient) = self.backward(values, delta)
        return first_layer.backward(x, values[1], output_gradient)

    def copy(self, dtype: type[np.floating] = np.float32) -> Network:
        return Network(self.layers, self.loss, self.parameters.astype(dtype))
