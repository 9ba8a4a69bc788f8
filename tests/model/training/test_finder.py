"""The finder's scenes, its loss and its run."""

import numpy as np
import pytest
from PIL import ImageFont

from digitlab.model.core.builtin import load_mnist
from digitlab.model.reading import outputs
from digitlab.model.synthesis import glyphs, layouts
from digitlab.model.synthesis.dice import Dice
from digitlab.model.synthesis.hand import Character
from digitlab.model.synthesis.scenes import Scene, make_scene
from digitlab.model.training.finder import run, targets


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    font, some = tmp_path_factory.mktemp("fonts") / "default.ttf", load_mnist().train[:200]
    font.write_bytes(ImageFont.load_default(10).font_bytes)
    drawn = glyphs.from_skeletons(5, np.random.default_rng(0))
    return glyphs.Stock(drawn, [glyphs.from_scans(some.images, some.labels)], [glyphs.from_font(font)])


def test_a_scan_is_thinned_to_the_path_of_its_pen():
    ring = 255 * (np.abs(np.hypot(*np.mgrid[-13.5:14, -13.5:14]) - 8) < 2).astype(np.uint8)
    (points,) = glyphs.from_scans(ring[None], np.array([0]))["0"]
    assert np.abs(points - (0.5 - 0.5j)) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("layout", [layouts.lone, layouts.line, layouts.page, layouts.table, layouts.boxes])
def test_scenes_follow_their_seed_and_their_centres_lie_in_their_ink(stock, layout):
    centres = 0
    for seed in range(25):
        scene, again = (make_scene(Dice(seed), stock, (61, 120), layout, may_turn=True) for _ in range(2))
        assert np.array_equal(scene.grey, again.grey)
        y = outputs.by_spot(targets.targets_of(scene))
        assert np.isfinite(y).all()
        for row, column in outputs.SPOT * np.argwhere(y[outputs.CENTRE] == 1):
            assert scene.ink[max(0, row - 24) : row + 28, max(0, column - 24) : column + 28].any()
            centres += 1
    assert centres > 20


def test_targets_point_at_the_character():
    bar = Character(np.linspace(21 + 10j, 21 + 36j, 50), "1", 26, joins_right=True)
    y = outputs.by_spot(targets.targets_of(Scene(np.zeros((48, 48)), np.zeros((48, 48)), [bar])))
    row, column = np.unravel_index(y[outputs.CENTRE].argmax(), y.shape[1:])
    spot = y[:, row, column]
    assert (np.array([column, row]) + 0.5) * outputs.SPOT + spot[outputs.OFFSET] * outputs.CELL == pytest.approx(
        [21, 23]
    )
    assert np.exp(spot[outputs.EXTENT]) * outputs.BEST_SIZE == pytest.approx([3, 29, 26])
    assert (outputs.CLASSES[int(spot[targets.NAME])], *spot[outputs.JOINS]) == ("1", 0, 1)


def test_the_loss_has_the_slope_that_it_says(stock):
    scenes = [make_scene(Dice(seed), stock, (48, 96), layouts.page, may_turn=True) for seed in range(4)]
    y, rng, loss = np.stack(list(map(targets.targets_of, scenes)), -1), np.random.default_rng(0), targets.FinderLoss()
    z, way = rng.standard_normal((2, 6, 4 * outputs.CHANNELS, 12, 4))
    estimate = (loss.compute_total(z + 1e-5 * way, y) - loss.compute_total(z - 1e-5 * way, y)) / 2e-5
    assert np.vdot(loss.compute_delta(z, y), way) == pytest.approx(estimate, rel=1e-5)
    by_channel = np.ascontiguousarray(z.swapaxes(0, 1)).swapaxes(0, 1)  # As a convolution of short rows leaves it.
    assert np.array_equal(loss.compute_delta(by_channel, y), loss.compute_delta(z, y))


def test_a_run_lowers_the_cost_and_goes_on_from_its_checkpoint(stock, tmp_path, monkeypatch):
    monkeypatch.setattr(run, "STEPS_BETWEEN_POINTS", 4)
    monkeypatch.setattr("digitlab.model.training.checkpoint.SECONDS_BETWEEN_SAVES", 0)
    checkpoint, (xs, ys) = tmp_path / "finder.checkpoint", next(run.batches(stock, 1000))
    fresh, whole = (run.train_finder(stock, steps, checkpoint, lambda *_: None) for steps in (0, 15))
    before, after = (network.compute_cost(network.forward(xs[2])[-1], ys[2]) for network in (fresh, whole))
    assert after < 0.9 * before
    resumed = run.train_finder(stock, 15, checkpoint, lambda *_: pytest.fail("It started again."))
    assert np.array_equal(resumed.parameters, whole.parameters)
