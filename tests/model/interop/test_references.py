"""Networks saved by Keras and PyTorch give the same probabilities after import, and the errors' advice works."""

import argparse
import os

import numpy as np
import pytest

from digitlab.model import InputError, load_model

from .files import encode_zip, load_digits

os.environ["KERAS_BACKEND"] = "torch"
torch, keras = (pytest.importorskip(name, reason="Run `pip install '.[references]'`.") for name in ("torch", "keras"))
nn, layers = torch.nn, keras.layers
torch.set_num_threads(1)
pytestmark = pytest.mark.filterwarnings("ignore")

SAMPLES = load_digits(8_000)
X, Y = SAMPLES.pixels(28), SAMPLES.labels.astype(int)


def assert_imported_probabilities(path, probabilities, **choices):
    np.testing.assert_allclose(load_model(path, **choices).probabilities(X[:50]), probabilities, atol=1e-4)


def randomize_vectors(model):
    rng = np.random.default_rng(0)
    for weight in model.weights:
        if len(weight.shape) == 1:  # Biases and normalisations start at 0 and 1, which would hide swapped arrays.
            weight.assign(rng.uniform(0.3, 1.2, weight.shape) * (0.1 if "bias" in weight.name else 1))
    return model


def build_functional(*model_layers):
    value = inputs = keras.Input((28, 28, 1))
    for layer in model_layers:
        value = layer(value)
    return keras.Model(inputs, value)


def build_sequential(*model_layers, shape=(28, 28, 1)):
    return keras.Sequential([keras.Input(shape), *model_layers])


KERAS_MODELS = {
    "dense": lambda: build_sequential(
        *(layers.Flatten(), layers.Dense(9, "tanh", use_bias=False), layers.BatchNormalization(scale=False)),
        *(layers.Dropout(0.5), layers.Dense(9, "selu"), layers.Dense(10, "softmax")),
        shape=(28, 28),
    ),
    "same padding and strides": lambda: build_sequential(
        *(layers.Conv2D(3, 3, 2, "same"), layers.BatchNormalization(), layers.LeakyReLU(0.1)),
        *(layers.MaxPooling2D(3, 2, "same"), layers.Conv2D(4, 2, padding="same", activation="relu")),
        *(layers.BatchNormalization(), layers.AveragePooling2D(2, padding="same"), layers.Flatten()),
        *(layers.Dense(10), layers.Softmax()),
    ),
    "nested": lambda: build_sequential(
        keras.Sequential([layers.RandomRotation(0.1), layers.Rescaling(2, -1)]),
        keras.Sequential([layers.Conv2D(2, 5, activation="elu"), layers.BatchNormalization(), layers.Conv2D(3, 5)]),
        *(layers.Activation("sigmoid"), layers.Flatten(), layers.Dense(10, "softmax")),
    ),
    "functional, with no dense layer": lambda: build_functional(
        *(layers.ZeroPadding2D(2), layers.Conv2D(4, 5, activation=layers.ReLU()), layers.Conv2D(10, 3, 3)),
        *(layers.GlobalAveragePooling2D(), layers.Activation("softmax")),
    ),
    "reshaped": lambda: build_sequential(
        *(layers.Reshape((28, 28, 1)), layers.Normalization(mean=0.13, variance=0.09), layers.Conv2D(2, 3)),
        *(layers.GlobalMaxPooling2D(), layers.Dense(10, "softmax")),
        shape=(784,),
    ),
}


def predict_with_keras(model, scale=1):
    return keras.ops.convert_to_numpy(model(scale * X[:50].reshape(50, *model.inputs[0].shape[1:]), training=False))


@pytest.mark.parametrize("extension", ["keras", "h5"])
@pytest.mark.parametrize("name", KERAS_MODELS)
def test_keras_model_gives_the_same_probabilities(name, extension, tmp_path):
    (model := randomize_vectors(KERAS_MODELS[name]())).save(path := tmp_path / f"mine.{extension}")
    assert_imported_probabilities(path, predict_with_keras(model))


def test_rescaling_layer_implies_inputs_from_0_to_255(tmp_path):
    model = build_sequential(layers.Rescaling(1 / 255), layers.Flatten(), layers.Dense(10, "softmax"))
    model.save(path := tmp_path / "mine.keras")
    assert_imported_probabilities(path, predict_with_keras(model, 255))


def test_lambda_layer_is_rejected_but_its_weights_file_is_imported(tmp_path):
    keras.utils.set_random_seed(0)
    model = build_sequential(
        *(layers.Lambda(lambda x: x / 255), layers.Conv2D(6, 5, 2, "same", activation="relu"), layers.MaxPooling2D()),
        *(layers.Flatten(), layers.Dense(10, "softmax")),
    )
    model.compile(keras.optimizers.Adam(0.01), "sparse_categorical_crossentropy")
    model.fit(255 * X[..., None], Y, batch_size=100, epochs=2, verbose=0)
    model.save(tmp_path / "mine.h5")
    with pytest.raises(InputError, match=r"Lambda.*save_weights"):
        load_model(tmp_path / "mine.h5")
    model.save_weights(path := tmp_path / "mine.weights.h5")
    assert_imported_probabilities(path, predict_with_keras(model, 255))


@pytest.mark.parametrize("convolutional", [False, True])
def test_npz_of_keras_weights_is_imported(convolutional, tmp_path):
    keras.utils.set_random_seed(0)
    features = (
        [layers.Conv2D(6, 5), layers.BatchNormalization(momentum=0.8), layers.ReLU(), layers.MaxPooling2D()]
        if convolutional
        else []
    )
    model = build_sequential(*features, layers.Flatten(), layers.Dense(20, "relu"), layers.Dense(10, "softmax"))
    model.compile(keras.optimizers.Adam(0.01), "sparse_categorical_crossentropy")
    model.fit(X[..., None], Y, batch_size=100, epochs=1, verbose=0)
    np.savez(path := tmp_path / "mine.npz", **{weight.path: weight.numpy() for weight in model.weights})
    assert_imported_probabilities(path, predict_with_keras(model))


def build_branched_model():
    hidden = layers.Dense(10)(layers.Flatten()(inputs := keras.Input((28, 28))))
    return keras.Model(inputs, layers.Add()([hidden, layers.Dense(10)(hidden)]))


@pytest.mark.parametrize(
    ("build_model", "message"),
    [
        (build_branched_model, "branches"),
        (lambda: build_sequential(layers.Flatten(), layers.Dense(10), shape=(32, 32, 3)), "32×32×3.*28×28"),
        (lambda: build_sequential(layers.LSTM(4), layers.Dense(10), shape=(28, 28)), "LSTM"),
        (lambda: build_sequential(layers.Flatten(), layers.Dense(26)), "26 outputs"),
        (lambda: build_sequential(layers.Dense(4), layers.Flatten(), layers.Dense(10), shape=(28, 28)), "no Flatten"),
    ],
)
def test_unsupported_architecture_is_named(build_model, message, tmp_path):
    build_model().save(path := tmp_path / "mine.keras")
    with pytest.raises(InputError, match=message):
        load_model(path)


TORCH_MODELS = {
    "dense": (
        lambda: [
            nn.Flatten(),
            nn.Linear(784, 32),
            nn.Tanh(),
            nn.Linear(32, 32, bias=False),
            nn.Tanh(),
            nn.Linear(32, 10),
        ],
        lambda x: x,
    ),
    "convolutional": (
        lambda: [
            *(nn.Conv2d(1, 6, 3, padding=1), nn.BatchNorm2d(6), nn.ReLU(), nn.MaxPool2d(2)),
            *(nn.Conv2d(6, 8, 5), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2), nn.Dropout(0.1), nn.Flatten()),
            *(nn.Linear(200, 16), nn.ReLU(), nn.Linear(16, 10)),
        ],
        lambda x: (x - 0.1307) / 0.3081,
    ),
}


def train_torch_model(create_layers, scale):
    """Return the network, and its probabilities."""
    torch.manual_seed(0)
    model, x, y = nn.Sequential(*create_layers()), scale(torch.from_numpy(X[:, None])), torch.from_numpy(Y)
    optimizer = torch.optim.Adam(model.parameters(), 0.004)
    for batch in [*torch.arange(len(x)).split(50)] * 2:
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x[batch]), y[batch]).backward()
        optimizer.step()
    model.eval().optimizer = optimizer
    return model, model(x[:50]).softmax(1).detach().numpy()


@pytest.fixture(scope="module", params=TORCH_MODELS)
def torch_network(request):
    return train_torch_model(*TORCH_MODELS[request.param])


def save_safetensors(model, path):
    import safetensors.torch

    safetensors.torch.save_file(model.state_dict(), path)


def save_with_cuda_location(model, path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.serialization, "location_tag", lambda _: "cuda:0")
        torch.save({f"module.{name}": tensor for name, tensor in model.state_dict().items()}, path)


SAVE_FUNCTIONS = {
    "legacy format": lambda model, path: torch.save(model.state_dict(), path, _use_new_zipfile_serialization=False),
    "checkpoint": lambda model, path: torch.save(
        {"epoch": 2, "optimizer": model.optimizer.state_dict(), "model": model.state_dict(), "loss": torch.ones(())},
        path,
    ),
    "from a GPU": save_with_cuda_location,
    "safetensors": save_safetensors,
    "ONNX": lambda model, path: torch.onnx.export(model, (torch.zeros(4, 1, 28, 28),), path, dynamo=False),
}


@pytest.mark.parametrize("format_name", SAVE_FUNCTIONS)
def test_torch_model_gives_the_same_probabilities(torch_network, format_name, tmp_path):
    model, probabilities = torch_network
    SAVE_FUNCTIONS[format_name](model, path := tmp_path / "mine")
    assert_imported_probabilities(path, probabilities)


def test_pickled_module_is_rejected_but_its_state_dict_is_imported(tmp_path):
    (model, probabilities), path = train_torch_model(*TORCH_MODELS["dense"]), tmp_path / "mine.pt"
    for content, message in (model, r"torch\.nn\..*Sequential"), ([argparse.Namespace()], r"argparse\.Namespace"):
        torch.save(content, path)
        with pytest.raises(InputError, match=f"{message}.*state_dict"):
            load_model(path)
    path.write_bytes(encode_zip({"mine/data.pkl": "", "mine/code/__torch__.py": ""}))  # PyTorch no longer writes these.
    with pytest.raises(InputError, match=r"TorchScript.*state_dict"):
        load_model(path)
    torch.save(model.state_dict(), path)
    assert_imported_probabilities(path, probabilities)


class IrregularPoolingModule(nn.Module):
    """Its padding and pooling cannot be inferred from a state dict."""

    def __init__(self):
        super().__init__()
        self.convolution, self.normalisation, self.dense = (
            nn.Conv2d(1, 3, 3),
            nn.BatchNorm2d(3),
            nn.Linear(3 * 23**2, 10),
        )

    def forward(self, x):
        x = nn.functional.leaky_relu(self.convolution(nn.functional.pad((x - 0.5) / 2, (1, 2, 1, 2))), 0.3)
        x = nn.functional.avg_pool2d(nn.functional.max_pool2d(self.normalisation(x), 6, 1), 4, 1, 1)
        return self.dense(x.view(x.size(0), -1)).log_softmax(1)


def test_irregular_state_dict_is_rejected_but_its_onnx_export_is_imported(tmp_path):
    (model := IrregularPoolingModule())(torch.rand(9, 1, 28, 28))
    torch.save(model.eval().state_dict(), tmp_path / "mine.pt")
    with pytest.raises(InputError, match="as ONNX"):
        load_model(tmp_path / "mine.pt")
    x = torch.from_numpy(X[:50, None])
    torch.onnx.export(model, (x,), tmp_path / "mine.onnx", dynamo=False, input_names=["x"], dynamic_axes={"x": [0]})
    assert_imported_probabilities(tmp_path / "mine.onnx", model(x).exp().detach().numpy())
