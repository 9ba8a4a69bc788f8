"""Temperature scaling, which calibrates the probabilities after training with label smoothing."""

import numpy as np

from digitlab.model.core.dataset import encode_one_hot
from digitlab.model.training.data_loader import DataLoader

SAMPLE_SIZE = 2_000
INVERSE_TEMPERATURES = np.geomspace(1, 4, 13).tolist()


def calibrate_temperature(loader: DataLoader) -> None:
    """Label smoothing makes a network underconfident. Scale its last layer to minimize the loss on one-hot targets.

    This changes the confidences, but no predicted class.
    """
    model, sample = loader.model, loader.augmenter.build_epoch(0).take_sample(SAMPLE_SIZE)
    z = model.compute_logits(loader.augmenter.transform_images(sample, (loader.settings.seed,)))
    y = encode_one_hot(sample.labels, model.outputs)
    scale = min(INVERSE_TEMPERATURES, key=lambda scale: model.network.loss.compute_total(scale * z, y))
    output_layer = model.network.weighted_layers[-1]
    output_layer.weights *= scale
    output_layer.biases *= scale
