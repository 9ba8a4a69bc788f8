import gzip
import io
import pickle
import zipfile

import numpy as np
import pytest

from digitlab.model.core.builtin import MNIST_DIRECTORY, load_ex4, load_mnist
from digitlab.model.core.evaluation import evaluate
from digitlab.model.core.pretrained import load_pretrained_model
from digitlab.model.errors import InputError
from digitlab.model.interop.datasets.importing import read_dataset_path

from .files import (
    SEVEN_STROKES,
    convert_to_rows,
    encode_csv,
    encode_idx,
    encode_jsonl,
    encode_mat,
    encode_npy,
    encode_npz,
    encode_octave,
    encode_png,
    encode_zip,
    get_shared_path,
    import_dataset,
    list_samples,
    load_digits,
)

SAMPLES, TRAIN_SPLIT, TEST_SPLIT = load_digits(), load_digits()[:20], load_digits()[20:]
COURSE_VARIABLES = {
    "X": SAMPLES.images.mT.reshape(30, -1) / 255,
    "y": np.where(SAMPLES.labels, SAMPLES.labels, 10)[:, None],
}
KERAS_VARIABLES = {
    "x_train": TRAIN_SPLIT.images,
    "y_train": TRAIN_SPLIT.labels,
    "x_test": TEST_SPLIT.images,
    "y_test": TEST_SPLIT.labels,
}
OCTAVE_FLOAT32_TEXT = "".join(
    f"# name: {name}\n# type: float matrix\n# ndims: 2\n {len(a)} {a.shape[1]}\n" + "".join(f" {x}\n" for x in a.T.flat)
    for name, a in COURSE_VARIABLES.items()
)


def encode_image_files(split, directory=""):
    pairs = enumerate(zip(split.labels, split.images, strict=True))
    return {f"{directory}{label}/{index}.PNG": encode_png(image) for index, (label, image) in pairs}


@pytest.mark.parametrize(
    "content",
    [
        encode_mat(COURSE_VARIABLES),
        encode_mat({"X": SAMPLES.images.reshape(30, -1), "y": SAMPLES.labels}, do_compression=True),
        encode_mat({"X": COURSE_VARIABLES["X"].T, "y": np.eye(10)[SAMPLES.labels]}),
        encode_octave(COURSE_VARIABLES),
        OCTAVE_FLOAT32_TEXT.encode(),
        encode_npz(COURSE_VARIABLES),
        encode_npz({"x_train": SAMPLES.images[..., None] / 255, "y_train": SAMPLES.labels.astype(int)}),
        encode_zip(
            {
                "images.idx3-ubyte": encode_idx(SAMPLES.images),
                "labels.idx1-ubyte": encode_idx(SAMPLES.labels),
                "README": "Hello",
            }
        ),
        encode_zip(
            {"digits.csv": encode_csv(convert_to_rows(SAMPLES)), "__MACOSX/._digits.csv": "", "preview.png": ""}
        ),
    ],
    ids=["course", "by rows", "one-hot", "octave", "octave single", "npz", "keras", "zip of idx", "zip of csv"],
)
def test_every_format_gives_the_same_images(content):
    dataset = import_dataset(content)
    assert list_samples(dataset.train, dataset.test) == list_samples(SAMPLES)
    assert len(dataset.test) == 5  # A fifth is six, of which one is the only 8.


@pytest.mark.parametrize(
    "content",
    [
        encode_npz(KERAS_VARIABLES),
        encode_zip(
            {
                "test/mnist_train.csv": encode_csv(convert_to_rows(TRAIN_SPLIT)),
                "test/mnist_test.csv": encode_csv(convert_to_rows(TEST_SPLIT)),
            }
        ),
    ],
    ids=["npz", "zip"],
)
def test_existing_test_split_is_preserved(content):
    dataset = import_dataset(content)
    assert (list_samples(dataset.train), list_samples(dataset.test)) == (
        list_samples(TRAIN_SPLIT),
        list_samples(TEST_SPLIT),
    )


@pytest.mark.parametrize("order", [1, -1])
def test_idx_pair_is_read_in_either_order(order):
    first, second = [gzip.compress(encode_idx(SAMPLES.images)), encode_idx(SAMPLES.labels)][::order]
    dataset = import_dataset(first, second)
    assert list_samples(dataset.train, dataset.test) == list_samples(SAMPLES)


@pytest.mark.parametrize("order", [1, -1])
def test_training_and_test_files_are_read_in_either_order(order):
    files, names = (
        [encode_csv(convert_to_rows(TRAIN_SPLIT)), encode_csv(convert_to_rows(TEST_SPLIT))][::order],
        ["mnist_train.csv", "mnist_test.csv"][::order],
    )
    dataset = import_dataset(*files, names)
    assert (list_samples(dataset.train), list_samples(dataset.test)) == (
        list_samples(TRAIN_SPLIT),
        list_samples(TEST_SPLIT),
    )
    with pytest.raises(InputError, match="could be the test set"):
        import_dataset(*files, ["a.csv", "b.csv"])


def test_the_only_image_of_a_digit_is_never_held_out():
    one_per_digit = SAMPLES[np.unique(SAMPLES.labels, return_index=True)[1]]
    assert len(import_dataset(encode_csv(convert_to_rows(one_per_digit))).train) == 10


SCALES = {
    "mean and deviation": lambda x: (x - 0.1307) / 0.3081,
    "half": lambda x: x - 0.5,
    "minus one to one": lambda x: 2 * x - 1,
    "from 0.01": lambda x: 0.01 + 0.99 * x,
    "per cent": lambda x: 100 * x,
    "sixteen bits": lambda x: 65535 * x,
    "white background": lambda x: 1 - 2 * x,
    "grey background": lambda x: 200 - 150 * x,
}


@pytest.mark.parametrize("scale", SCALES)
def test_any_intensity_range_is_normalized(scale):
    dataset = import_dataset(encode_npz({"X": SCALES[scale](SAMPLES.images / 255), "y": SAMPLES.labels}))
    assert list_samples(dataset.train, dataset.test) == list_samples(SAMPLES)


@pytest.mark.parametrize("name", ["half", "mean-std", "minus-one-to-one"])
def test_normalized_csv_files_are_classified_correctly(name):
    dataset = import_dataset(get_shared_path(f"formats/normalised-{name}.csv").read_bytes())
    assert evaluate(load_pretrained_model("quick"), dataset.train).accuracy > 0.97


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"\n<!DOCTYPE html>\n<html>", "web page"), (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull")],
)
def test_web_page_and_lfs_pointer_are_identified(content, message):
    with pytest.raises(InputError, match=message):
        import_dataset(content)


@pytest.mark.parametrize("shape", [(28, 28, 30), (28, 28, 1, 30)])
def test_sample_axis_may_be_last(shape):
    dataset = import_dataset(
        encode_mat({"images": np.moveaxis(SAMPLES.images, 0, -1).reshape(shape), "labels": SAMPLES.labels})
    )
    assert list_samples(dataset.train, dataset.test) == list_samples(SAMPLES)


def test_npy_pair_is_read(tmp_path):
    for name, array in ("X_train", SAMPLES.images), ("y_train", SAMPLES.labels):
        np.save(tmp_path / name, array)
    for dataset in (
        import_dataset(encode_npy(SAMPLES.labels), encode_npy(SAMPLES.images)),
        *map(read_dataset_path, (tmp_path, tmp_path / "X_train.npy")),
    ):
        assert list_samples(dataset.train, dataset.test) == list_samples(SAMPLES)


@pytest.mark.parametrize("side", [16, 32, 64])
def test_other_image_sizes_are_normalized_like_mnist(side):
    dataset = import_dataset(
        encode_csv(
            [label, *image.ravel().clip(0, 1)]
            for label, image in zip(SAMPLES.labels, SAMPLES.pixels(side), strict=True)
        )
    )
    assert evaluate(load_pretrained_model("best"), dataset.train).accuracy > 0.9


def test_scikit_learn_digits_are_read():
    dataset = import_dataset(get_shared_path("formats/sklearn-digits.csv.gz").read_bytes())
    assert (len(dataset), evaluate(load_pretrained_model("best"), dataset.test).accuracy > 0.95) == (1797, True)


def test_idx_files_are_read_from_a_directory():
    np.testing.assert_array_equal(read_dataset_path(MNIST_DIRECTORY).test.images, load_mnist().test.images)
    unsplit = read_dataset_path(MNIST_DIRECTORY / "t10k-images-idx3-ubyte.gz", hold_out=False)
    np.testing.assert_array_equal(unsplit.train.labels, load_mnist().test.labels)


def test_course_file_equals_the_ex4_dataset():
    train = read_dataset_path(get_shared_path("ex4/ex4data1.mat"), hold_out=False).train
    np.testing.assert_array_equal(train.labels, load_ex4().train.labels)
    np.testing.assert_allclose(train.images, load_ex4().train.images, atol=1e-5)


def test_image_files_are_read_from_a_zip_or_a_directory(tmp_path):
    files = encode_image_files(TRAIN_SPLIT, "set/training/") | encode_image_files(TEST_SPLIT, "set/testing/")
    content = encode_zip(files | {"set/training/3/Thumbs.db": "", "set/training/3/.hidden.png": "", "set/empty/": ""})
    zipfile.ZipFile(io.BytesIO(content)).extractall(tmp_path)
    dataset, extracted = import_dataset(content), read_dataset_path(tmp_path)
    assert sorted(dataset.test.labels) == sorted(TEST_SPLIT.labels)
    assert evaluate(load_pretrained_model("quick"), dataset.train).accuracy >= 0.9
    assert list_samples(extracted.train) == list_samples(dataset.train)


def test_strokes_are_read_from_json_lines():
    drawing_of_one = {"label": 1, "strokes": [[[5, 0], [5, 9.5]]], "writer": "A"}
    dataset = import_dataset(
        b"\xef\xbb\xbf"
        + encode_jsonl({"text": "7", "strokes": SEVEN_STROKES}, drawing_of_one).replace(b"\n", b"\r\n\r\n") * 5
    )
    assert len(dataset) == 10
    assert evaluate(load_pretrained_model("quick"), dataset.train).accuracy == 1


VALID_DRAWING = {"text": "7", "strokes": SEVEN_STROKES}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(pickle.dumps(KERAS_VARIABLES)), "pickle"),
        (encode_mat({"Theta1": np.ones((2, 2))}), "neither X and y"),
        (encode_mat(COURSE_VARIABLES | {"y": COURSE_VARIABLES["y"] + 1}), "Row 2 of X has the label 11"),
        (encode_mat(COURSE_VARIABLES | {"y": COURSE_VARIABLES["y"][1:]}), "30 images but 29 labels"),
        (encode_npz(KERAS_VARIABLES | {"y_test": np.full(10, 10)}), "Row 1 of x_test has the label 10"),
        (encode_npz(KERAS_VARIABLES | {"x_train": np.zeros((20, 32, 32, 3))}), "not for digits"),
        (encode_idx(SAMPLES.images), "pairs"),
        (encode_zip({"a-ubyte": encode_idx(SAMPLES.images)[:-1], "b-ubyte": encode_idx(SAMPLES.labels)}), "truncated"),
        (encode_zip({"a.csv": "1,2", "b.csv": "1,2"}), "several data files"),
        (
            encode_zip(
                {
                    "a.csv": encode_csv(convert_to_rows(TRAIN_SPLIT)),
                    "test.csv": encode_csv([*convert_to_rows(TEST_SPLIT), [1, 2]]),
                }
            ),
            "test.csv: Row 11",
        ),
        (encode_zip({"notes.txt": ""}), "no images"),
        (encode_zip({"7/a.png": ""}, zipfile.ZIP_BZIP2), "unsupported compression"),
        (encode_zip({"cats/a.png": encode_png(SAMPLES.images[0])}), "cats/a.png: The label must be .* got 'cats'"),
        (encode_zip({"a.png": encode_png(SAMPLES.images[0])}), "not in a directory"),
        (encode_zip({"7/a.png": "text"}), "7/a.png: .*(picture|image)"),
        (encode_zip(encode_image_files(TEST_SPLIT))[:-30], "truncated"),
        (encode_png(SAMPLES.images[0]), "zip images in directories"),
        (encode_jsonl(VALID_DRAWING, VALID_DRAWING | {"text": "42"}), "Line 2: The label must be .* got '42'"),
        (encode_jsonl(VALID_DRAWING, VALID_DRAWING | {"strokes": []}), "Line 2: There is no ink"),
        (encode_jsonl(VALID_DRAWING, VALID_DRAWING | {"strokes": [[[1, np.nan]]]}), "Line 2: strokes"),
        (encode_jsonl(VALID_DRAWING, {"strokes": SEVEN_STROKES}), "Line 2: text"),
        (encode_jsonl(VALID_DRAWING, VALID_DRAWING)[:-9], "Line 2: It is truncated"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_file_is_rejected_with_its_cause(content, message):
    with pytest.raises(InputError, match=message):
        import_dataset(content)
