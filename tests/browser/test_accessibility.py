from pathlib import Path

import pytest
from playwright.sync_api import expect

from ..model.reading.writing import mark_sheet
from .page_driver import encode_upload

AXE_PATH = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"

pytestmark = [
    pytest.mark.long,
    pytest.mark.skipif(not AXE_PATH.exists(), reason="axe-core is not installed. Run `npm ci`."),
    pytest.mark.parametrize(("device", "scheme"), [("mouse", "light"), ("touch", "dark")]),
]


def assert_accessible(tab):
    tab.page.evaluate(f"() => {{ if (!window.axe) {{ {AXE_PATH.read_text(encoding='utf-8')} }} }}")
    violations = tab.page.evaluate("axe.run({ resultTypes: ['violations'] })")["violations"]
    assert [(rule["id"], node["html"], node["failureSummary"]) for rule in violations for node in rule["nodes"]] == []


def test_draw_view_is_accessible(open_page, device, scheme):
    tab = open_page("", device, color_scheme=scheme)
    expect(tab("#model")).to_have_value("best")
    assert_accessible(tab)
    tab.click_element("[aria-label='The number 409']")
    tab.click_element("#correct")
    assert_accessible(tab)
    tab.click_element("#wrong-marks button >> nth=0")
    tab.click_element("#keypad >> text=4")
    expect(tab("#corrected")).to_contain_text("Kept")  # It moves the buttons below it.
    tab.click_element("#look-inside")
    tab.click_element("#diagram-1-0")
    panel_selectors = {
        "network": "canvas",
        "backprop": "canvas",
        "steps": "img",
        "evidence": "canvas",
        "compare": "li",
        "teach": "li",
    }
    for panel, content in panel_selectors.items():
        tab.click_element(f"#{panel}-tab")
        expect(tab(f"#{panel} {content}").first).to_be_visible()
        assert_accessible(tab)
    tab.click_element("#start-round")
    assert_accessible(tab)


def test_table_is_accessible(open_page, device, scheme):
    tab = open_page("", device, color_scheme=scheme)
    tab.choose_files("#choose-picture", encode_upload(mark_sheet()), encode_upload(mark_sheet()))
    expect(tab("#save-table")).to_be_enabled()
    tab.click_element(".lines summary")
    assert_accessible(tab)


def test_train_view_is_accessible(open_page, device, scheme, finished_job):
    tab = open_page("#train", device, color_scheme=scheme)
    expect(tab("#samples canvas")).to_have_count(30)
    assert_accessible(tab)
    tab.click_element(f"[data-key='draw {finished_job['id']}']")
    tab("#train-view details").evaluate_all("elements => elements.forEach((details) => (details.open = true))")
    tab.click_element("#check-gradient")
    expect(tab("#slopes")).to_be_visible()
    tab.click_element("#cost-chart")
    tab.click_element("#setting-convolutions >> text=Add a convolution")
    tab("#vary").select_option("l2")
    assert_accessible(tab)


def test_lessons_are_accessible(open_page, device, scheme):
    tab = open_page("#draw?lesson=one-step", device, color_scheme=scheme)
    tab.click_element("#lesson >> text=quadratic, 3")
    expect(tab("#take-step")).to_be_visible()
    assert_accessible(tab)


def test_models_view_is_accessible(open_page, device, scheme, finished_job):
    tab = open_page(f"#models?model={finished_job['model']}", device, color_scheme=scheme)
    expect(tab("#mistakes li")).to_have_count(20)
    tab("#models-view details").evaluate_all("elements => elements.forEach((details) => (details.open = true))")
    assert_accessible(tab)
    tab.click_element("#delete-model")
    assert_accessible(tab)
