import re

import numpy as np
import pytest
from playwright.sync_api import expect

from .page_driver import ONE, SEVEN, ZERO

pytestmark = pytest.mark.long

GET_RGBA_VALUES = 'canvas => [...canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data]'


def read_signed_values(canvas):
    """Invert paintMatrix: opacity is the magnitude, and blue is positive."""
    red, _, blue, opacity = np.reshape(canvas.evaluate(GET_RGBA_VALUES), (-1, 4)).T
    return np.sign(blue - red) * opacity / 255


def test_activations_update_during_a_stroke(open_page, device):
    tab = open_page("#draw?model=nielsen", device)
    expect(tab("#model")).to_have_value("nielsen")
    tab.click_element("#look-inside")
    expect(tab("#no-ink")).to_be_in_viewport()
    tab.draw_stroke(SEVEN, release=False)
    expect(tab(".units.output .bright")).to_have_text("7")
    expect(tab(".units.dense span")).to_have_count(15)
    expect(tab(".units.output")).to_be_in_viewport()
    expect(tab("#pad")).to_be_in_viewport(ratio=0.99)
    assert tab(".wires line").count() > 20


def test_selected_unit_shows_the_weights_from_the_api(open_page, device, client):
    tab = open_page("#draw?model=ng&inside=network", device)
    tab.draw_stroke(SEVEN)
    tab.click_element("#diagram-1-7")
    expect(tab("#unit h3")).to_have_text("Unit 8 of layer 1")
    [unit] = client.get("/api/models/ng/weights", params={"layer": 1, "unit": 7, "limit": 1}).json()["items"]
    np.testing.assert_allclose(read_signed_values(tab("#unit canvas")), np.ravel(unit["image"]), atol=0.01)


def test_feature_maps_are_reached_by_keyboard(open_page):
    tab = open_page("#draw?model=quick&inside=network")
    tab.draw_stroke(ZERO)
    tab(".units.convolution").first.press("ArrowRight")
    tab.page.keyboard.press("ArrowRight")
    expect(tab("#unit h3")).to_have_text("Feature map 2 of layer 1")
    assert read_signed_values(tab(".units.convolution canvas").first).max() > 0.5


def test_steps_evidence_and_comparison(open_page, device):
    tab = open_page("#draw?inside=steps", device)
    tab.draw_stroke(SEVEN)
    expect(tab("#step-list img").last).to_have_js_property("naturalWidth", 28)
    tab.click_element("#evidence-tab")
    expect(tab("#evidence-title")).to_have_text("Why a 7?")
    assert read_signed_values(tab("#evidence-map")).max() > 0.5
    tab.click_element("#compare-tab")
    expect(tab("#rivals h3")).to_contain_text(["best", "quick", "nielsen", "ng"])
    expect(tab("#rivals .text").first).to_have_text("7")
    tab.click_element("#close-inside")
    expect(tab("#inside")).to_be_hidden()


def test_correcting_and_teaching(open_page, device, start_server):
    server = start_server()
    tab = open_page("#draw?model=nielsen", device, url=f"{server.url}/")
    tab.draw_stroke(SEVEN)
    tab.click_element("#correct")
    tab.click_element("#keypad >> text=7")
    tab.click_element("#corrected >> text=Teach it")
    expect(tab("#corrections li")).to_have_text(["7"])

    tab.click_element("#start-round")
    for digit, stroke in enumerate([ZERO, ONE]):
        expect(tab("#round-prompt")).to_have_text(f"Write the digit {digit}")
        tab.draw_stroke(stroke, "#round-pad")
        tab.click_element("#round-next")
    expect(tab("#round-count")).to_have_text("3 of 50")
    server.client.post("/api/corrections", json={"strokes": [[[0, 0], [60, 9], [20, 90]]], "label": 7})
    tab.click_element("#end-round")
    expect(tab("#corrections li")).to_have_text(["7", "1", "0", "7"])
    expect(tab("#corrections .held-out")).to_have_count(1)
    tab.click_element("[aria-label='Remove this 1']")
    expect(tab("#corrections li")).to_have_text(["7", "0", "7"])
    assert tab.download_file("#collection [download]").startswith(b"PK")

    with tab.page.expect_response("**/api/jobs/*/events*"):
        tab.click_element("#start-teaching")
    tab.page.reload()
    expect(tab("#taught tbody th")).to_contain_text(["1 drawing of yours", "2 drawings that it was taught", "MNIST"])
    expect(tab("#taught .gallery .held-out")).to_have_text([re.compile(r"\d → 7")])
    expect(tab("#model option:checked")).to_have_text("nielsen, taught")
    before = server.client.get("/api/models/nielsen").json()["test_accuracy"]
    expect(tab("#taught tbody tr:last-child td").first).to_have_text(f"{before:.1%}")
    expect(tab(".now-reads")).to_be_visible()
    tab("#model").select_option("ng")
    expect(tab(".now-reads")).to_be_hidden()


def test_correction_is_disabled_while_the_prediction_is_stale(open_page):
    tab = open_page("#draw?model=ng")
    tab.draw_stroke(ONE)
    expect(tab("#correct")).to_be_enabled()
    with tab.hold_requests("**/api/predict"):
        tab.draw_stroke(SEVEN[:2])
        expect(tab("#correct")).to_be_disabled()
    expect(tab("#correct")).to_be_enabled()


def test_rejection_is_attributed_to_the_detector(open_page):
    tab = open_page("#draw?model=ng&inside=evidence")
    tab.click_element("[aria-label^='A letter']")
    expect(tab("#certainty")).to_contain_text("The finder sees no digit")
    expect(tab("#evidence-title")).to_contain_text("Why would “ng” say")
    tab.click_element("#compare-tab")
    expect(tab("#rivals li:has(h3:text-is('ng')) .hint")).to_contain_text("The finder sees no digit")


def test_small_off_center_digit_needs_preprocessing(open_page):
    tab = open_page("#draw?model=nielsen&inside=steps")
    tab.draw_stroke([(x / 2, y / 2) for x, y in ZERO])
    expect(tab("#resized-pair .text")).to_have_text([re.compile("[^0]"), "0"])
