"""Export of a model as an ONNX graph, from images [N, 1, side, side] with ink 1 to probabilities [N, 10]."""

from importlib.metadata import version
from math import isqrt
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from digitlab.model.arrays import Array, Shape
from digitlab.model.core.classes import DIGIT_COUNT
from digitlab.model.core.model import Model
from digitlab.model.network.convolution import Convolution, Flatten, Pad, Unflatten
from digitlab.model.network.extra_layers import ELU, BatchNorm, LeakyReLU, Rescale, Tanh, UnitLength
from digitlab.model.network.layers import Dense, Layer, ReLU, Sigmoid
from digitlab.model.network.pooling import Pool

OPSET = helper.make_opsetid("", 13)  # Old enough for every runtime in use.
INPUT_NAME, OUTPUT_NAME = "pixels", "probabilities"


class GraphBuilder:
    """A sequence of nodes, each of which takes the previous node's output, and their initializers."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.initializers: list[TensorProto] = []

    def add_node(self, operator: str, *constants: Array, **attributes: Any) -> None:
        name = f"{operator.lower()}_{len(self.nodes)}"
        tensors = [numpy_helper.from_array(array, f"{name}_{index}") for index, array in enumerate(constants)]
        inputs = [self.nodes[-1].output[0] if self.nodes else INPUT_NAME, *(tensor.name for tensor in tensors)]
        self.nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        self.initializers += tensors


def encode_onnx(model: Model) -> bytes:
    graph = GraphBuilder()
    graph.add_node("Flatten")
    for layer, shape in zip(model.network.copy().layers, model.shapes, strict=False):
        _add_layer(graph, layer, shape)
    if model.other_classes:
        graph.add_node("Slice", *np.array([[0], [DIGIT_COUNT], [1]], np.int64))  # Start, end and axis.
    if model.network.loss.name != "softmax_cross_entropy":
        # The softmax of log σ(z) = −softplus(−z) is the outputs scaled to sum to 1, even where all are tiny.
        for operator in ("Neg", "Softplus", "Neg"):
            graph.add_node(operator)
    graph.add_node("Softmax", axis=1)
    graph.nodes[-1].output[0] = OUTPUT_NAME
    graph_proto = helper.make_graph(
        graph.nodes,
        "digitlab",
        [helper.make_tensor_value_info(INPUT_NAME, TensorProto.FLOAT, ["N", 1, model.side, model.side])],
        [helper.make_tensor_value_info(OUTPUT_NAME, TensorProto.FLOAT, ["N", DIGIT_COUNT])],
        graph.initializers,
    )
    model_proto = helper.make_model_gen_version(
        graph_proto, opset_imports=[OPSET], producer_name="digitlab", producer_version=version("digitlab")
    )
    content: bytes = model_proto.SerializeToString()
    return content


def _add_layer(graph: GraphBuilder, layer: Layer, shape: Shape) -> None:
    """Native feature maps are (rows, channels, columns), and ONNX's are (channels, rows, columns)."""
    match layer:
        case Dense():
            graph.add_node("Gemm", layer.weights, layer.biases.ravel(), transB=1)
        case Convolution():
            kernels = layer.kernels.transpose(0, 3, 1, 2)
            graph.add_node("Conv", kernels, layer.biases.ravel(), strides=[layer.stride] * 2, pads=[layer.padding] * 4)
        case Pool():
            window = {"kernel_shape": [layer.size] * 2, "strides": [layer.stride] * 2}
            graph.add_node(type(layer).__name__, **window, pads=[layer.before] * 2 + [layer.after] * 2)
        case Pad():
            graph.add_node("Pad", np.array([0, 0, *[layer.before] * 2, 0, 0, *[layer.after] * 2], np.int64))
        case BatchNorm():
            for operator, values in ("Mul", layer.weights), ("Add", layer.biases):
                graph.add_node(operator, values.reshape(-1, *[1] * (len(shape) - 1)))
        case Rescale():
            for operator, value in ("Mul", layer.scale), ("Add", layer.shift):
                graph.add_node(operator, np.array(value, np.float32))
        case UnitLength():
            graph.add_node("Reshape", np.array([0, isqrt(shape[0]) if layer.by_columns else shape[0], -1], np.int64))
            graph.add_node("LpNormalization", axis=1)
            graph.add_node("Flatten")
        case Sigmoid() | Tanh():
            graph.add_node(type(layer).__name__)
        case LeakyReLU():
            graph.add_node("LeakyRelu", alpha=float(layer.slope))
        case ELU():
            graph.add_node("Elu", alpha=float(layer.depth))
        case ReLU():
            graph.add_node("Relu")
        case Unflatten():
            graph.add_node("Reshape", np.array([-1, 1, layer.side, layer.side], np.int64))
        case Flatten():
            if len(shape) > 1:
                graph.add_node("Transpose", perm=[0, 2, 1, 3])
            graph.add_node("Flatten")
        case _:
            raise TypeError(f"{type(layer).__name__} has no ONNX equivalent.")
