"""The fastest known PyTorch recipe for 99% accuracy on MNIST. It also runs as a script, without importing digitlab."""

import gzip
from pathlib import Path
from time import perf_counter

import torch
from torch import nn

MNIST_DIRECTORY = Path(__file__).parents[2] / "model/core/mnist_files"
BATCH_SIZE = 128


def load_split(split_name):
    images, labels = (
        torch.frombuffer(bytearray(gzip.decompress(path.read_bytes())), dtype=torch.uint8)
        for path in sorted(MNIST_DIRECTORY.glob(f"{split_name}-*.gz"))
    )
    return images[16:].view(-1, 1, 28, 28).float().sub_(0.13 * 255).div_(0.31 * 255), labels[8:].long()


def compute_accuracy(network, images, labels):
    with torch.inference_mode():
        predictions = torch.cat([network(batch)[:, :10].argmax(1) for batch in images.split(500)])
    return (predictions == labels).sum().item() / len(labels)


def train_model(seed):
    """Return the training seconds and the test accuracy."""
    images, labels = load_split("train")
    torch.manual_seed(seed)
    features = [nn.Conv2d(1, 8, 6, 2), nn.ReLU(True), nn.Conv2d(8, 32, 5), nn.MaxPool2d(2), nn.ReLU(True)]
    network = nn.Sequential(*features, nn.Flatten(), nn.Linear(512, 128), nn.ReLU(True), nn.Linear(128, 10))
    network.to(memory_format=torch.channels_last)
    batches = torch.randperm(len(labels)).split(BATCH_SIZE)
    adam = torch.optim.Adam(network.parameters(), betas=(0.8, 0.95), fused=True)
    scheduler = torch.optim.lr_scheduler.OneCycleLR(
        adam, 0.008, len(batches), pct_start=0.15, anneal_strategy="linear", cycle_momentum=False
    )
    loss = nn.CrossEntropyLoss(label_smoothing=0.1)
    loss(network(images[batches[0]]), labels[batches[0]]).backward()  # Warm-up: kernel selection is not timed.

    start_time = perf_counter()
    for batch in batches:
        adam.zero_grad()
        loss(network(images.index_select(0, batch)), labels.index_select(0, batch)).backward()
        adam.step()
        scheduler.step()
    return perf_counter() - start_time, compute_accuracy(network, *load_split("t10k"))


if __name__ == "__main__":
    print(*train_model(seed=0))
