"""digitlab's networks and training settings, replicated in PyTorch."""

from math import sqrt
from time import perf_counter

import torch
from torch import nn
from torch_recipe import compute_accuracy

from digitlab.model.core.builtin import load_mnist_split
from digitlab.model.core.pretrained import load_pretrained_model
from digitlab.model.network.convolution import Convolution, Flatten
from digitlab.model.network.layers import Dense, ReLU, Sigmoid
from digitlab.model.network.pooling import MaxPool
from digitlab.model.training.data_loader import DataLoader
from digitlab.model.training.loop import create_model
from digitlab.model.training.optimizers import SCHEDULES, Muon
from digitlab.model.training.settings import Settings


def build_replica(model):
    """Return a module with the weights of `model`, for inputs of shape (n, 1, side, side)."""
    modules, map_shape = [], None
    for layer, shape in zip(model.network.layers, model.shapes, strict=False):
        match layer:
            case Convolution():
                module = nn.Conv2d(layer.inputs, layer.outputs, layer.size, layer.stride, layer.padding)
                modules.append(load_weights(module, layer.kernels.transpose(0, 3, 1, 2), layer.biases))
            case Dense():
                # PyTorch flattens maps channel by channel, digitlab row by row.
                weights = layer.weights.reshape(-1, *map_shape).swapaxes(1, 2) if map_shape else layer.weights
                modules += [nn.Flatten(), load_weights(nn.Linear(layer.inputs, layer.outputs), weights, layer.biases)]
                map_shape = None
            case Flatten():
                map_shape = shape
            case MaxPool():
                modules.append(nn.MaxPool2d(2))
            case ReLU():
                modules.append(nn.ReLU(inplace=True))
            case Sigmoid():
                modules.append(nn.Sigmoid())
    replica = nn.Sequential(*modules).to(memory_format=torch.channels_last)
    images = load_mnist_split("t10k")[:8].pixels(model.side)
    torch.testing.assert_close(
        replica(convert_to_tensor(images, model)), torch.tensor(model.compute_logits(images).T), atol=1e-3, rtol=0
    )
    return replica


def load_weights(module, weights, biases):
    module.load_state_dict(
        {"weight": torch.tensor(weights).reshape(module.weight.shape), "bias": torch.tensor(biases[:, 0])}
    )
    return module


def convert_to_tensor(images, model):
    return torch.from_numpy(images).reshape(-1, 1, model.side, model.side)


class DigitSoftmax(nn.Module):
    def forward(self, z):
        return z[:, :10].softmax(1)


def classify_test_set(batch_size, use_compiler, _seed):
    model, test = load_pretrained_model("quick"), load_mnist_split("t10k")
    replica = nn.Sequential(build_replica(model), DigitSoftmax()).eval()
    images = convert_to_tensor(test.pixels(model.side), model)
    replica = torch.compile(replica, options={"freezing": True}) if use_compiler else replica
    with torch.inference_mode():
        for _ in range(3):  # Only the last iteration is timed. The others compile and select kernels.
            start_time = perf_counter()
            predictions = torch.cat([replica(batch) for batch in images.split(batch_size)]).argmax(1)
    return perf_counter() - start_time, (predictions.numpy() == test.labels).mean()


def train_model(seed):
    """Train `quick` with digitlab's initial weights and batches. Return the training seconds and the test accuracy."""
    settings = Settings(preset="quick", seed=seed)
    if settings.optimizer not in ("adam", "muon") or settings.loss != "softmax_cross_entropy" or settings.l2:
        raise SystemExit("The replica supports only Adam and Muon, with the softmax cross-entropy and l2=0.")
    model = create_model(settings)
    replica, loader = build_replica(model), DataLoader(load_mnist_split("train"), model, settings)
    parameters = list(replica.parameters())
    matrices = [tensor for tensor in parameters if tensor.ndim > 1][:-1] if settings.optimizer == "muon" else []
    momenta = [torch.zeros_like(matrix) for matrix in matrices]
    adam_parameters = [tensor for tensor in parameters if all(tensor is not matrix for matrix in matrices)]
    adam = torch.optim.Adam(adam_parameters, betas=(settings.beta1, settings.beta2), fused=True)
    replica(torch.zeros(loader.batch_size, 1, model.side, model.side)).sum().backward()  # Warm-up: selects kernels.
    schedule = SCHEDULES[settings.schedule](settings.learning_rate, settings.epochs * loader.steps_per_epoch)

    start_time = perf_counter()
    for step, (x, y) in enumerate(loader.iterate_batches(0)):
        learning_rate = schedule(step)
        replica.zero_grad()
        nn.functional.cross_entropy(replica(convert_to_tensor(x.T, model)), torch.from_numpy(y.T)).backward()
        adam.param_groups[0]["lr"] = learning_rate
        adam.step()
        for matrix, momentum in zip(matrices, momenta, strict=True):
            apply_muon_step(matrix, momentum, learning_rate, settings.momentum)
    seconds, test = perf_counter() - start_time, load_mnist_split("t10k")
    test_images = convert_to_tensor(test.pixels(model.side), model)
    return seconds, compute_accuracy(replica, test_images, torch.tensor(test.labels))


@torch.no_grad()
def apply_muon_step(weights, momentum, learning_rate, momentum_decay):
    """PyTorch's built-in Muon does not support convolution kernels."""
    momentum.mul_(momentum_decay).add_(weights.grad)
    rows = weights.grad.add(momentum, alpha=momentum_decay).flatten(1)
    is_tall = len(rows) > rows.shape[1]
    wide = (rows.T if is_tall else rows) / rows.norm()
    for _ in range(Muon.NEWTON_SCHULZ_ITERATIONS):
        gram = wide @ wide.T
        wide = torch.addmm(wide, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), wide, beta=3.4445)
    direction = (wide.T if is_tall else wide).reshape(weights.shape)
    weights.mul_(1 - learning_rate * Muon.WEIGHT_DECAY).sub_(
        direction, alpha=learning_rate * Muon.UPDATE_SCALE * sqrt(max(rows.shape))
    )
