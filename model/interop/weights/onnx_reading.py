"""Import of a sequential ONNX graph, with constant folding of any shape arithmetic beside it."""

from collections.abc import Callable, Mapping
from math import prod
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from digitlab.model.arrays import Array
from digitlab.model.core.classes import DIGIT_COUNT
from digitlab.model.core.model import SIDES, Model
from digitlab.model.errors import InputError
from digitlab.model.interop.containers.source import DAMAGED_MESSAGE, Source, check_uncompressed_size
from digitlab.model.interop.weights.builder import (
    BRANCHES_MESSAGE,
    ModelBuilder,
    compute_same_padding,
    create_unsupported_error,
    require_uniform,
)
from digitlab.model.network.extra_layers import ELU, LeakyReLU, Tanh, UnitLength
from digitlab.model.network.layers import ReLU, Sigmoid
from digitlab.model.network.pooling import AveragePool, MaxPool

type Attributes = dict[str, Any]

MAX_NODES, MAX_SHAPE_LENGTH = 2_000, 64  # They bound the conversion, which runs outside the sandbox.
# Operators that only rearrange elements. They apply to constants and to the builder's index map.
LAYOUT_OPERATORS: dict[str, Callable[..., Array]] = {
    **dict.fromkeys(("Identity", "Cast", "Dropout"), lambda x, *_, **__: x),
    "Reshape": lambda x, shape, **_: x.reshape([length or x.shape[axis] for axis, length in enumerate(shape)]),
    "Flatten": lambda x, axis=1: x.reshape(prod(x.shape[:axis]), -1),
    "Transpose": lambda x, perm=None: x.transpose(perm),
    "Squeeze": lambda x, axes=None: x.squeeze(None if axes is None else tuple(axes)),
    "Unsqueeze": lambda x, axes: np.expand_dims(x, tuple(axes)),
}
SHAPE_OPERATORS: dict[str, Callable[..., Array]] = {
    "Gather": lambda x, indices, axis=0: x.take(indices, axis),
    "Concat": lambda *parts, axis: np.concatenate(parts, axis),
    "Slice": lambda x, starts, ends, axes=(0,), steps=(1,): x.take(
        range(x.shape[axes[0]])[starts[0] : ends[0] : steps[0]], axes[0]
    ),
    "ConstantOfShape": lambda shape, value=None: np.zeros(min(shape[0], MAX_SHAPE_LENGTH), int),  # For padding lists.
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": lambda a, b: a // b if a.dtype.kind == "i" else a / b,
    "Add": np.add,
}


class Node(NamedTuple):
    operator: str
    inputs: list[str]
    output: str
    attributes: Attributes


class Graph(NamedTuple):
    input_shapes: dict[str, list[int]]
    constants: dict[str, Array]
    nodes: list[Node]
    producer_name: str


def decode_onnx(source: Source, auxiliary_files: Mapping[str, bytes]) -> Graph:
    """External data is read only from `auxiliary_files`, which maps filenames to contents."""
    proto = onnx.load_model_from_string(source.file.read())
    graph, nodes = proto.graph, []
    if not 0 < len(graph.node) <= MAX_NODES:
        raise InputError(DAMAGED_MESSAGE if not graph.node else f"The graph has more than {MAX_NODES:,} operators.")
    check_uncompressed_size(4 * sum(abs(prod(tensor.dims)) for tensor in graph.initializer))
    constants = {tensor.name: _decode_tensor(tensor, auxiliary_files) for tensor in graph.initializer}
    shapes = {value.name: [dim.dim_value for dim in value.type.tensor_type.shape.dim] for value in graph.input}
    for node in graph.node:
        attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
        if node.op_type == "Constant":
            (value,) = attributes.values()
            is_tensor = isinstance(value, TensorProto)
            constants[node.output[0]] = _decode_tensor(value, auxiliary_files) if is_tensor else np.array(value)
        else:
            nodes.append(Node(node.op_type, list(node.input), node.output[0], attributes))
    input_shapes = {name: shape for name, shape in shapes.items() if name not in constants}
    return Graph(input_shapes, constants, nodes, proto.producer_name)


def build_onnx_model(graph: Graph) -> Model:
    # The labels of a training graph may be an input too, so the image is the largest input.
    input_name, input_shape = max(graph.input_shapes.items(), key=lambda entry: prod(entry[1][1:]))
    converter = _GraphConverter(input_name, input_shape, graph.constants)
    for node in graph.nodes:
        converter.visit_node(node)
    return converter.build_model()


def _decode_tensor(tensor: TensorProto, auxiliary_files: Mapping[str, bytes]) -> Array:
    if tensor.data_location != TensorProto.EXTERNAL:
        array = numpy_helper.to_array(tensor)
    else:  # The onnx library would open any path that the file names.
        reference = {entry.key: entry.value for entry in tensor.external_data}
        if (content := auxiliary_files.get(reference["location"].removeprefix("./"))) is None:
            raise InputError(
                f"The weights are in another file, {reference['location'][:80]}, which is not opened implicitly. "
                "Import both files together."
            )
        dtype = helper.tensor_dtype_to_np_dtype(tensor.data_type)
        array = np.frombuffer(content, dtype, prod(tensor.dims), int(reference.get("offset", 0))).reshape(tensor.dims)
    return array if array.dtype.kind in "iubO" else array.astype(np.float32, copy=False)


class _GraphConverter:
    """Feeds nodes to a ModelBuilder. An activation is a tensor that depends on the input image.

    `shapes` has the shape of each activation for a batch of one, and `last_activation` names the latest one.
    `postprocessing` lists the operators after the logits.
    """

    def __init__(self, input_name: str, shape: list[int], constants: dict[str, Array]) -> None:
        has_batch_axis = len(shape) > 1 and shape not in ([side, side] for side in SIDES)
        self.builder = ModelBuilder(tuple(length or 28 for length in shape[int(has_batch_axis) :]) or (0,))
        self.last_activation, self.constants = input_name, constants
        self.shapes = {input_name: (1, *self.builder.index_map.shape)}
        self.postprocessing: list[str] = []

    def visit_node(self, node: Node) -> None:
        operator, inputs, output, attributes = node
        activations = [name for name in inputs if name in self.shapes]
        operands = [self.constants.get(name) for name in inputs if name not in self.shapes]
        if operator == "Shape":
            shape = self.shapes[inputs[0]] if activations else self.constants[inputs[0]].shape
            self.constants[output] = np.array(shape[attributes.get("start") : attributes.get("end")])
        elif not activations:
            self._fold_constant(node, operands)
        elif self.postprocessing:
            self.postprocessing.append(operator)
            self.shapes[output] = self.shapes[activations[0]]
        elif activations != [self.last_activation]:
            raise InputError(BRANCHES_MESSAGE)
        else:
            self._add_operator(operator, operands, attributes, is_left=inputs[0] in activations)
            self.last_activation, self.shapes[output] = output, (1, *self.builder.index_map.shape)

    def build_model(self) -> Model:
        if {"Conv", "Gemm", "MatMul"} & {*self.postprocessing}:
            raise create_unsupported_error(f"the operator {self.postprocessing[0]} before its last layer")
        if self.postprocessing[:3] == ["Neg", "Softplus", "Neg"]:  # How digitlab exports sigmoid outputs.
            self.builder.add_layer(Sigmoid())
        elif self.postprocessing[:1] not in ([], ["ArgMax"]):
            self.builder.add_softmax()
        return self.builder.build_model()

    def _fold_constant(self, node: Node, operands: list[Any]) -> None:
        """An output that cannot be computed stays unknown, which is an error only if a layer needs it."""
        if operands and all(operand is not None for operand in operands):
            is_small = all(operand.size <= MAX_SHAPE_LENGTH for operand in operands)
            if function := (LAYOUT_OPERATORS | (SHAPE_OPERATORS if is_small else {})).get(node.operator):
                self.constants[node.output] = np.asarray(function(*operands, **node.attributes))

    def _add_operator(self, operator: str, operands: list[Any], attributes: Attributes, is_left: bool) -> None:
        """`operands` are the constant inputs. `is_left` says whether the activation is the first input."""
        builder, index_map = self.builder, self.builder.index_map
        if operands and operands[0] is None and operator != "Dropout":
            raise create_unsupported_error("weights that are quantised or computed at run time")
        match operator:
            case "Softmax" | "LogSoftmax" | "ArgMax" | "Neg" if index_map.size == DIGIT_COUNT:
                self.postprocessing.append(operator)
            case "Reshape":  # The batch may have a fixed size.
                shape = [1, *operands[0][1:]] if len(operands[0]) > 1 else [1, -1]
                builder.index_map = LAYOUT_OPERATORS[operator](index_map[None], shape)[0]
            case _ if operator in LAYOUT_OPERATORS:
                batch = LAYOUT_OPERATORS[operator](index_map[None], *operands, **attributes)
                builder.index_map = batch[0] if len(batch) == 1 else batch
            case "Gemm" | "MatMul" if is_left and not attributes.get("transA"):
                weights = operands[0] if attributes.get("transB") else operands[0].T
                builder.add_dense(attributes.get("alpha", 1) * weights)
                builder.add_affine(1, attributes.get("beta", 1) * np.ravel([*operands, 0][1]))
            case "LinearClassifier":
                weights = np.reshape(attributes["coefficients"], (-1, index_map.size))
                builder.add_dense(weights, attributes["intercepts"])
                self.postprocessing.append(operator)
            case "Add" | "Sub" | "Mul" | "Div" if is_left or operator != "Div":
                value = operands[0][0] if operands[0].ndim > index_map.ndim else operands[0]
                sign = 1 if is_left else -1
                affine = {"Add": (1, value), "Sub": (sign, -sign * value), "Mul": (value, 0), "Div": (1 / value, 0)}
                builder.add_affine(*affine[operator])
            case "BatchNormalization":
                gamma, beta, mean, variance = operands
                builder.add_batch_norm(0, mean, variance + attributes.get("epsilon", 1e-5), gamma, beta)
            case "Relu" | "Sigmoid" | "Tanh":
                builder.add_layer({"Relu": ReLU(), "Sigmoid": Sigmoid(), "Tanh": Tanh()}[operator])
            case "LeakyRelu":
                builder.add_layer(LeakyReLU(attributes.get("alpha", 0.01)))
            case "Elu":
                builder.add_layer(ELU(attributes.get("alpha", 1.0)))
            case "LpNormalization" if attributes == {"axis": 1} and not builder.layers:
                builder.add_layer(UnitLength(by_columns=len(index_map) < index_map.size))
            case "Slice" if index_map.ndim == 1 and [value.tolist() for value in operands] == [[0], [DIGIT_COUNT], [1]]:
                builder.truncate_outputs(DIGIT_COUNT)
            case _:
                _add_spatial_operator(builder, operator, operands, attributes)


def _add_spatial_operator(builder: ModelBuilder, operator: str, operands: list[Any], attributes: Attributes) -> None:
    side, pool_class = builder.index_map.shape[-1], MaxPool if "Max" in operator else AveragePool
    match operator:
        case "Conv":
            stride, before, after = _parse_window(side, operands[0].shape[-1], attributes)
            builder.add_convolution(operands[0], [*operands, None][1], stride, before, after)
        case "MaxPool" | "AveragePool":
            size = require_uniform(attributes["kernel_shape"], "pooling windows")
            stride, before, after = _parse_window(side, size, attributes)
            if attributes.get("count_include_pad") and before + after:
                builder.add_padding(before, after)
                side, before, after = before + side + after, 0, 0
            ceil_padding = after + (size - before - side - after) % stride * attributes.get("ceil_mode", 0)
            builder.add_pool(pool_class(size, stride, before, ceil_padding if ceil_padding < size else after))
        case "GlobalMaxPool" | "GlobalAveragePool":
            builder.add_pool(pool_class(side, side))
        case "ReduceMean" if sorted(axis % 4 for axis in attributes.get("axes", [*operands, ()][0])) == [2, 3]:
            builder.add_pool(AveragePool(side, side))
            builder.index_map = builder.index_map if attributes.get("keepdims", 1) else builder.index_map.ravel()
        case "Pad" if attributes.get("mode", b"constant") == b"constant" and not any(operands[1:2]):
            before, after = np.reshape(attributes.get("pads", [*operands, ()][0]), (2, 4))
            if any(before[:2]) or any(after[:2]) or attributes.get("value"):
                raise create_unsupported_error("padding of channels, or with non-zero values")
            builder.add_padding(require_uniform(before[2:], "paddings"), require_uniform(after[2:], "paddings"))
        case _:
            raise create_unsupported_error(f"the operator {operator[:40]}")


def _parse_window(side: int, size: int, attributes: Attributes) -> tuple[int, int, int]:
    """Return the stride, and the padding before and after."""
    if require_uniform(attributes.get("dilations", 1), "dilations") != 1:
        raise create_unsupported_error("dilation")
    stride, auto_pad = require_uniform(attributes.get("strides", 1), "strides"), attributes.get("auto_pad", b"")
    if auto_pad.startswith(b"SAME"):
        before, after = compute_same_padding(side, size, stride)[:: 1 if auto_pad == b"SAME_UPPER" else -1]
    else:
        edges = np.reshape(attributes.get("pads", [0, 0]), (2, -1))
        before, after = (require_uniform(lengths, "paddings") for lengths in edges)
    return stride, before, after
