"""Export of a model as safetensors, ONNX, Ng's .mat or Nielsen's JSON."""

import io
import json
from pathlib import Path
from typing import Literal

import numpy as np

from digitlab.model.core import model_file
from digitlab.model.core.model import Model
from digitlab.model.errors import InputError
from digitlab.model.interop.weights.choices import permute_weights
from digitlab.model.interop.weights.nielsen import MAX_JSON_PARAMETERS
from digitlab.model.network.architecture import build_layers
from digitlab.model.network.extra_layers import BatchNorm, Rescale, UnitLength

Format = Literal["safetensors", "onnx", "mat", "json"]
EXTENSIONS: dict[Format, str] = {"safetensors": ".safetensors", "onnx": ".onnx", "mat": ".mat", "json": ".json"}


def get_format_for_path(path: Path) -> Format:
    for format, extension in EXTENSIONS.items():
        if path.suffix.lower() == extension:
            return format
    raise InputError(f"{path.name}: the extension selects the format. Use one of {', '.join(EXTENSIONS.values())}.")


def find_export_error(model: Model, format: str) -> str | None:
    """Return why `format` cannot represent `model`, or None if it can."""
    if format not in EXTENSIONS:
        return f"There is no format {format!r}. Choose from {', '.join(EXTENSIONS)}."
    if format in ("mat", "json") and (feature := _find_non_sigmoid_feature(model)):
        return (
            f"The {format} format supports only dense sigmoid networks, and this model has {feature}. "
            "Choose safetensors or onnx."
        )
    if format == "json" and model.network.parameters.size > MAX_JSON_PARAMETERS:
        return f"The json format supports at most {MAX_JSON_PARAMETERS:,} parameters. Choose safetensors, onnx or mat."
    return None


def export_model(model: Model, format: str = "safetensors") -> bytes:
    if message := find_export_error(model, format):
        raise InputError(message)
    if format == "onnx":
        from digitlab.model.interop.weights.onnx_writing import encode_onnx  # Slow to import.

        return encode_onnx(model)
    return {"safetensors": model_file.encode_model, "mat": _encode_mat, "json": _encode_json}[format](model)


def _encode_mat(model: Model) -> bytes:
    """Write Theta1, Theta2, ... as in Ng's course: biases in the first column, column-major pixels, and zero last."""
    from scipy.io import savemat  # Slow to import.

    layers = enumerate(permute_weights(model, transpose_pixels=True, output_shift=-1).network.weighted_layers, 1)
    thetas = {f"Theta{number}": np.hstack([layer.biases, layer.weights], dtype=np.float64) for number, layer in layers}
    savemat(file := io.BytesIO(), thetas)
    return file.getvalue()


def _encode_json(model: Model) -> bytes:
    """Write the format that `network2.py` in Nielsen's book loads."""
    document = {
        "sizes": _get_layer_sizes(model),
        "weights": [layer.weights.tolist() for layer in model.network.weighted_layers],
        "biases": [layer.biases.tolist() for layer in model.network.weighted_layers],
        "cost": "QuadraticCost" if model.network.loss.name == "quadratic" else "CrossEntropyCost",
    }
    return json.dumps(document).encode()


def _get_layer_sizes(model: Model) -> list[int]:
    return [model.side**2, *(layer.outputs for layer in model.network.weighted_layers)]


def _find_non_sigmoid_feature(model: Model) -> str | None:
    """Describe the first feature of `model` that a dense sigmoid network lacks."""
    if model.is_convolutional:
        return "convolutions"
    if any(isinstance(layer, BatchNorm | Rescale | UnitLength) for layer in model.network.layers):
        return "a scaling or normalisation layer"
    if model.network.layers != build_layers(_get_layer_sizes(model)):
        return "hidden units that are not sigmoid"
    if model.network.loss.name == "softmax_cross_entropy":
        return "a softmax output"
    return "outputs for non-digit classes" if model.other_classes else None
