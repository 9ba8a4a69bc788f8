import json
from dataclasses import asdict
from itertools import pairwise

import numpy as np
import pytest

from digitlab.model.core.builtin import load_mnist_split
from digitlab.model.core.evaluation import evaluate
from digitlab.model.core.pretrained import load_pretrained_model
from digitlab.model.errors import InputError
from digitlab.model.inspection import attribution
from digitlab.model.inspection.activations import compute_layer_activations
from digitlab.model.inspection.attribution import compute_attribution, compute_integrated_gradients
from digitlab.model.inspection.misclassifications import find_misclassifications
from digitlab.model.inspection.weights import visualize_layer_weights
from digitlab.model.training.loop import create_model
from digitlab.model.training.settings import Settings

STAGES = [{"channels": 3, "size": 4, "stride": 2, "padding": 1, "pool": True}, {"channels": 5, "size": 3}]
ARCHITECTURES = {
    "no hidden layer": {"preset": "nielsen", "sizes": [784, 10]},
    "20x20": {"preset": "ng"},
    "deep": {"preset": "nielsen", "sizes": [784, 30, 1, 20, 10], "activation": "relu"},
    "wide": {"preset": "ng", "sizes": [400, 5000, 300, 10]},
    "convolutional": {"preset": "quick", "convolutions": STAGES},
    "convolutional 20x20": {"preset": "ng", "convolutions": STAGES, "sizes": [400, 10]},
    "many maps": {"preset": "quick", "convolutions": [{"channels": 200, "size": 3}] * 2, "sizes": [784, 10]},
    "with outputs for no digit": {"preset": "best"},
}


@pytest.fixture(params=ARCHITECTURES.values(), ids=ARCHITECTURES)
def model(request):
    return create_model(Settings(**request.param))


def load_seven(side):
    return load_mnist_split("t10k")[:1].pixels(side)[0]


def create_untrained_model(**settings):
    return create_model(Settings(**settings))


def test_activations_cover_every_layer_within_the_size_limit(model):
    layers = compute_layer_activations(model, load_seven(model.side))
    assert [layer.units for layer in layers[1:]] == [layer.outputs for layer in model.network.weighted_layers]
    assert (layers[0].kind, layers[-1].kind) == ("input", "output")
    assert layers[-1].connections
    for previous, layer in pairwise(layers):
        assert 0 <= min(layer.activations) <= max(layer.activations) <= 1
        assert len(layer.maps) == (len(layer.activations) if layer.kind == "convolution" else 0)
        source_count = model.side**2 if previous.kind == "input" else len(previous.activations)
        assert all(connection.source < source_count for connection in layer.connections)
        assert all(connection.target < len(layer.activations) for connection in layer.connections)
    assert len(json.dumps([asdict(layer) for layer in layers], allow_nan=False)) < 250_000


def test_weight_images_are_available_for_every_layer(model):
    for number, layer in enumerate(model.network.weighted_layers, 1):
        last_page = visualize_layer_weights(model, number, first_unit=layer.outputs - 1)
        assert (last_page.units, last_page.next, [item.unit for item in last_page.items]) == (
            layer.outputs,
            None,
            [layer.outputs - 1],
        )
        assert np.abs(last_page.items[0].image).max() == 1


def test_integrated_gradients_sum_to_the_logit_change_from_the_baseline(model, monkeypatch):
    monkeypatch.setattr(attribution, "INTEGRATION_STEPS", 64)
    image, logit_weights = load_seven(model.side), np.eye(model.outputs, 1, -7, np.float32)
    baseline_logit, image_logit = model.compute_logits(np.stack([0 * image, image]))[7]
    assert compute_integrated_gradients(model, image, logit_weights).sum() == pytest.approx(
        image_logit - baseline_logit, rel=0.03, abs=1e-3
    )


def test_inspection_does_not_modify_the_gradient_so_threads_can_share_a_model(model):
    compute_attribution(model, load_seven(model.side), None)
    visualize_layer_weights(model, len(model.network.weighted_layers), limit=1)
    assert not model.network.gradient.any()


def test_activations_and_connections_match_the_textbook_formula():
    model, x = load_pretrained_model("nielsen"), load_seven(28).ravel()
    first_layer = model.network.weighted_layers[0]
    hidden = compute_layer_activations(model, load_seven(28))[1]
    assert hidden.activations == pytest.approx(
        1 / (1 + np.exp(-first_layer.weights @ x - first_layer.biases[:, 0])), abs=0.006
    )
    products = first_layer.weights * x / np.abs(first_layer.weights * x).max()
    strengths = [connection.strength for connection in hidden.connections]
    expected = [products[connection.target, connection.source] for connection in hidden.connections]
    assert strengths == pytest.approx(expected, abs=0.006)
    assert np.abs(strengths) == pytest.approx(np.sort(np.abs(products).ravel())[::-1][:40], abs=0.006)


def test_feature_map_is_upright_and_counts_as_one_source():
    model = create_untrained_model(convolutions=[{"channels": 2, "size": 1}], sizes=[784, 10])
    convolution, dense = model.network.weighted_layers
    convolution.weights[:, 0], dense.weights[:], dense.weights[3] = (0, 1), 0, -1
    _, maps, output = compute_layer_activations(model, load_seven(28))
    assert np.array(maps.maps) == pytest.approx(np.stack([0 * load_seven(28), load_seven(28)]), abs=0.006)
    assert [asdict(connection) for connection in output.connections] == [{"source": 1, "target": 3, "strength": -1}]


@pytest.mark.parametrize("side", [20, 28])
def test_weight_images_are_upright(side):
    model = create_untrained_model(preset="ng", sizes=[side**2, 3, 10])
    hidden, output = model.network.weighted_layers
    hidden.weights[1], output.weights[4] = load_seven(side).ravel(), (0, -2, 0)
    expected = load_seven(side) / load_seven(side).max()
    assert np.array(visualize_layer_weights(model, 1).items[1].image) == pytest.approx(expected, abs=0.006)
    assert np.array(visualize_layer_weights(model, 2).items[4].image) == pytest.approx(-expected, abs=0.006)


def test_deep_feature_map_is_projected_to_the_receptive_field_of_its_center():
    model = create_untrained_model(
        convolutions=[{"channels": 1, "size": 3}, {"channels": 2, "size": 1}], sizes=[784, 10]
    )
    kernel = np.array([[1, 0.5, 0], [0, 0, 0], [0, 0, -0.5]])
    model.network.weighted_layers[0].weights[:], model.network.weighted_layers[1].weights[:] = kernel.ravel(), 3
    assert visualize_layer_weights(model, 1).items[0].image == kernel.tolist()
    assert visualize_layer_weights(model, 2).items[1].image == np.pad(kernel, (13, 12)).tolist()


def test_weights_are_paginated_and_out_of_range_arguments_are_rejected():
    model = load_pretrained_model("ng")
    page = visualize_layer_weights(model, 1, first_unit=5, limit=10)
    assert ([item.unit for item in page.items], page.next) == (list(range(5, 15)), 15)
    with pytest.raises(InputError, match="layers 1 to 2"):
        visualize_layer_weights(model, 3)
    with pytest.raises(InputError, match="units 0 to 24"):
        visualize_layer_weights(model, 1, first_unit=25)


@pytest.mark.parametrize("name", ["ng", "nielsen", "quick"])
def test_erasing_positively_attributed_pixels_changes_the_prediction(name):
    model = load_pretrained_model(name)
    images = load_mnist_split("t10k")[:300].pixels(model.side)
    answers = model.probabilities(images).argmax(axis=1)
    pairs = zip(images, answers.tolist(), strict=True)
    attributions = np.array([compute_attribution(model, image, answer).pixels for image, answer in pairs])
    assert np.mean(model.probabilities(images * (attributions < 0.1)).argmax(axis=1) == answers) < 0.4
    assert np.mean(model.probabilities(images * (attributions > -0.1)).argmax(axis=1) == answers) > 0.9


def test_non_digit_prediction_has_an_attribution():
    assert compute_attribution(load_pretrained_model("nielsen"), load_seven(28), None).digit == 7
    evidence = compute_attribution(create_untrained_model(preset="best"), load_seven(28), None)
    assert evidence.digit is None
    assert np.abs(evidence.pixels).max() == 1


def test_zero_parameters_give_zero_visualizations():
    model = create_untrained_model(preset="quick")
    model.network.parameters[:] = 0
    assert not np.any(compute_attribution(model, load_seven(28), 7).pixels)
    assert not np.any(visualize_layer_weights(model, 2).items[0].image)
    assert not compute_layer_activations(model, load_seven(28))[-1].connections


def test_misclassifications_match_the_confusion_matrix():
    split = load_mnist_split("t10k")[:2000]
    evaluation = evaluate(load_pretrained_model("nielsen"), split)
    confusion = evaluation.confusion
    all_errors = find_misclassifications(split, evaluation, limit=2000)
    assert all_errors.total == len(all_errors.items) == 2000 - confusion.trace()
    confidences = [item.confidence for item in all_errors.items]
    assert confidences == sorted(confidences, reverse=True)
    assert find_misclassifications(split, evaluation, 4, 9).total == confusion[4, 9]
    assert find_misclassifications(split, evaluation, 0, 0).total == confusion[0, 0]
    assert find_misclassifications(split, evaluation, label=0).total == confusion[0, 1:].sum()
    assert find_misclassifications(split, evaluation, answer=0).total == confusion[1:, 0].sum()
    page = find_misclassifications(split, evaluation, offset=3, limit=2)
    assert (page.items, page.next) == (all_errors.items[3:5], 5)
    assert np.array(page.items[0].pixels) == pytest.approx(split.images[page.items[0].index] / 255, abs=1e-4)
    assert find_misclassifications(split, evaluation, offset=2000).items == []
