"""Benchmark inputs of a given size."""

from io import BytesIO

import numpy as np
from PIL import Image
from scipy.io import loadmat

from digitlab.app.store.store import Store
from digitlab.model.core.builtin import load_mnist_split
from digitlab.model.core.pretrained import load_pretrained_model
from digitlab.model.inspection.homework.problem import build_problem_file
from digitlab.model.interop.weights.exporting import export_model
from digitlab.model.training.loop import create_model
from digitlab.model.training.settings import Settings


def build_drawing_body(point_count):
    angles = np.linspace(0, 2 * np.pi, point_count)
    return {"strokes": [np.column_stack([150 - 60 * np.sin(angles), 150 - 90 * np.cos(angles)]).round(2).tolist()]}


def build_photo(megapixels):
    """Return a JPEG of one digit on a noisy background with a brightness gradient."""
    height = round((megapixels * 750_000) ** 0.5)
    ink = Image.fromarray(np.pad(load_mnist_split("t10k").images[0], ((16, 16), (26, 26))))
    ink = np.asarray(ink.resize((height * 4 // 3, height), Image.Resampling.BICUBIC), np.float32) / 255
    noise = np.random.default_rng(0).normal(0, 3, ink.shape)
    background = np.linspace(170, 230, ink.shape[1], dtype=np.float32) + noise
    return _encode_image(Image.fromarray((background * (1 - 0.8 * ink)).astype(np.uint8)).convert("RGB"), "JPEG")


def build_page_image(digit_count):
    """Return a PNG with ten digits per line."""
    cells = np.pad(load_mnist_split("t10k").images[:digit_count], ((0, 0), (6, 6), (0, 0)))
    ink = np.vstack([np.hstack(line) for line in np.split(cells, digit_count // 10)])
    image = Image.fromarray(255 - np.pad(ink, 12))
    return _encode_image(image.resize((2 * image.width, 2 * image.height), Image.Resampling.BICUBIC), "PNG")


def build_pdf(page_count):
    image = Image.open(BytesIO(build_page_image(100)))
    image.save(buffer := BytesIO(), "PDF", save_all=True, append_images=[image] * (page_count - 1), resolution=100)
    return buffer.getvalue()


def _encode_image(image, image_format):
    image.save(buffer := BytesIO(), image_format)
    return buffer.getvalue()


def build_batch_body(input_count):
    return {"inputs": [{"pixels": image.ravel().tolist()} for image in load_mnist_split("t10k").images[:input_count]]}


def build_csv_dataset(row_count):
    """Return a CSV in the format of Kaggle's MNIST."""
    split, buffer = load_mnist_split("train")[:row_count], BytesIO()
    header = ",".join(["label", *(f"pixel{index}" for index in range(784))])
    rows = np.column_stack([split.labels, split.images.reshape(row_count, -1)])
    np.savetxt(buffer, rows, "%d", ",", header=header, comments="")
    return buffer.getvalue()


def build_mat_weights(unit_count):
    """Return a .mat file of `nielsen`, with its hidden units repeated up to `unit_count`."""
    model = create_model(Settings(preset="nielsen", sizes=[784, unit_count, 10]))
    trained = load_pretrained_model("nielsen")
    (hidden, output), (old_hidden, old_output) = model.network.weighted_layers, trained.network.weighted_layers
    repeated = np.arange(unit_count) % old_hidden.outputs
    hidden.weights[:], hidden.biases[:] = old_hidden.weights[repeated], old_hidden.biases[repeated]
    output.weights[:] = old_output.weights[:, repeated] * old_hidden.outputs / unit_count
    output.biases[:] = old_output.biases
    return export_model(model, "mat")


def build_npz_weights(unit_count):
    """Return the same network as W1, b1, ..., so that the importer must infer its activation and input scaling."""
    thetas = loadmat(BytesIO(build_mat_weights(unit_count)))
    columns = {"W": np.s_[1:], "b": 0}
    arrays = {f"{name}{layer}": thetas[f"Theta{layer}"][:, columns[name]] for layer in (1, 2) for name in columns}
    np.savez(buffer := BytesIO(), **arrays)
    return buffer.getvalue()


def build_wrong_homework(image_count):
    """Return an answer that no known mistake explains, so that the checker tries every combination."""
    problem, split = dict(np.load(BytesIO(build_problem_file("ng")))), load_mnist_split("train")[:image_count]
    x = split.pixels(20).reshape(image_count, -1)
    overrides = {"X": x, "y": split.labels, "J": 1, "grad": problem["nn_params"]}
    np.savez(buffer := BytesIO(), **problem | overrides)
    return buffer.getvalue()


def create_classroom(directory, student_count):
    """Return a Store in `directory` in which each student has one model and one sample of each digit."""
    store, digits = Store(directory), load_mnist_split("t10k")
    store.classroom.update_rules(round_is_open=True)
    for index in range(student_count):
        person, _ = store.people.add(f"Student {index}")
        store.models.add(load_pretrained_model("nielsen"), person=person.id)
        for label in range(10):
            store.handwriting.add(digits.images[digits.labels == label][index] / 255, label, person.id)
    return store


def create_finished_jobs(directory, job_count):
    """Create a Store in `directory` with `job_count` finished jobs, each with its model."""
    store = Store(directory)
    for _ in range(job_count):
        store.jobs.mark_succeeded(store.jobs.add_running(Settings(preset="ng")), load_pretrained_model("ng"))
