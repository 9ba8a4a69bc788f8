import re

import numpy as np
import pytest
from playwright.sync_api import expect

from .page_driver import SEVEN

pytestmark = pytest.mark.long

GET_COLORS = "elements => elements.map((element) => getComputedStyle(element).color)"


def test_applicable_settings_are_shown_and_saved_in_the_url(open_page):
    tab = open_page("#train")
    expect(tab("#parameters")).to_have_text("10,285")
    expect(tab("#setting-learning_rate")).to_be_hidden()
    tab("#setting-optimizer").select_option("sgd")
    expect(tab("#about-learning_rate")).to_be_visible()
    expect(tab("#setting-max_evaluations")).to_be_hidden()
    tab.click_element("#presets >> text=nielsen")
    expect(tab("#parameters")).to_have_text("11,935")
    tab("#setting-sizes").fill("784, 30, 10")
    tab("#setting-l2").fill("0,5")
    tab.click_element("#share summary")
    expect(tab("#share-command")).to_contain_text("--l2 0.5")
    expect(tab("#share-curl")).to_contain_text("/api/jobs")

    student = open_page("#" + tab("#share-link").text_content().partition("#")[2])
    tab.page.reload()
    for current_tab in (tab, student):
        expect(current_tab("#parameters")).to_have_text("23,860")
        expect(current_tab("#setting-l2")).to_have_value(re.compile("0[.,]5"))


def test_invalid_setting_is_reported_at_its_field(open_page):
    tab = open_page("#train?preset=nielsen&epochs=many", expected_error="status of 422")
    problem = tab("#fields .problem:visible")
    expect(problem).to_have_text("Epochs: must be an integer, got 'many'.")
    expect(tab("#setting-epochs")).to_have_attribute("aria-invalid", "true")
    tab("#setting-epochs").fill("3")
    expect(problem).to_have_count(0)
    for name, text, message in (
        ("l2", "1,000", "could mean 1000 or 1"),
        ("sizes", "784, -30, 10", "at least 1, got -30"),
    ):
        tab(f"#setting-{name}").fill(text)
        expect(problem).to_contain_text(message)
        assert problem.bounding_box()["y"] > tab(f"#setting-{name}").bounding_box()["y"]
        tab(f"#setting-{name}").fill("")
    tab("#setting-sizes").fill("784 1000000 10")
    expect(tab("#settings-problem")).to_contain_text("memory")


def test_several_invalid_settings_are_each_reported_at_their_field(open_page):
    tab = open_page("#train?preset=nielsen&epochs=many&batch_size=0&l2=1,000", expected_error="status of 422")
    for name, message in ("epochs", "'many'"), ("batch_size", "at least 1"), ("l2", "could mean"):
        expect(tab(f"#setting-{name}-error")).to_contain_text(message)
        expect(tab(f"#setting-{name}")).to_have_attribute("aria-invalid", "true")
    tab("#setting-epochs").fill("3")
    expect(tab("#settings .problem:visible")).to_contain_text(["Batch size", "Penalty λ"])
    expect(tab("#settings .problem:visible")).to_have_count(2)


def test_invalid_sweep_value_is_reported_at_the_values_input(open_page):
    tab = open_page("#train?preset=ng&vary=l2", expected_error="status of 422")
    expect(tab("#parameters")).to_have_text("10,285")
    for text, message in ("0 -1", "at least 0"), ("0 1,000", "could mean"), ("0", "Values:"):
        tab("#values").fill(text)
        expect(tab("#settings .problem:visible")).to_have_count(0)
        tab.click_element("#start")
        expect(tab("#values-error")).to_contain_text(message)
        expect(tab("#settings [aria-invalid]")).to_have_id("values")


def test_unknown_preset_is_reported_and_typed_values_are_kept(open_page):
    tab = open_page("#train?preset=nielson")
    expect(tab("#link-problem")).to_contain_text("“nielson”")
    tab.click_element("#presets >> text=nielsen")
    tab("#setting-learning_rate").fill("0.25")
    tab("#setting-optimizer").select_option("adam")
    expect(tab("#share-command")).to_contain_text("--optimizer adam --learning-rate 0.25")


def test_curves_weights_and_pad_fit_a_laptop_viewport(open_page):
    tab = open_page("#train?preset=ng&max_evaluations=20", viewport={"width": 1366, "height": 660})
    expect(tab("#parameters")).to_have_text("10,285")
    with tab.hold_requests("**/api/jobs/*/events*"):
        tab.click_element("#start")
        expect(tab("#runs input:checked")).to_have_count(1)
        expect(tab("#start")).not_to_have_attribute("aria-busy", "true")
    expect(tab("#first-layer canvas")).to_have_count(25)
    for selector in "#cost-chart", "#first-layer", "#sketch":
        expect(tab(selector)).to_be_in_viewport(ratio=0.95)


def test_focused_run_can_be_shared_and_loaded_into_the_form(open_page, server):
    job = server.train(preset="ng", max_evaluations=3, l2=7)
    tab = open_page(f"#train?preset=nielsen&runs={job['id']}")
    expect(tab("#share-command")).to_have_text(f"digitlab train ng --max-evaluations 3 --l2 7.0 --home {server.home}")
    tab.click_element("#run-recipe summary")
    expect(tab("#run-settings")).to_contain_text("Penalty λ7")
    tab.click_element("#load-settings")
    expect(tab("#setting-l2")).to_have_value("7")


def test_training_to_the_end_and_drawing_with_the_result(open_page, device):
    tab = open_page("#train?preset=ng&optimizer=lbfgs&max_evaluations=100", device)
    expect(tab("#parameters")).to_have_text("10,285")
    tab.click_element("#start")
    expect(tab("#run-status")).to_have_text("Finished")
    expect(tab("#run")).to_be_in_viewport()
    expect(tab("#overfitting")).to_contain_text("overfitting")
    expect(tab("#first-layer canvas")).to_have_count(25)
    expect(tab("#accuracy-chart text")).to_contain_text(["Evaluation", "Accuracy"])
    tab.click_element("#accuracy-chart")
    expect(tab("#accuracy-chart .readout p")).to_have_text([re.compile(r"Training\d.*%"), re.compile(r"Test\d.*%")])
    assert tab.download_file("#history-file").startswith(b"step,epoch,")
    tab.click_element("#use-result")
    expect(tab("#model option:checked")).to_contain_text("my ng, L-BFGS, evaluations 100")
    tab.draw_stroke(SEVEN)
    expect(tab("#answer")).to_have_text("7")


def test_drawing_for_a_running_job_reloading_and_cancelling(open_page, device):
    tab = open_page("#train?preset=nielsen&epochs=1000", device)
    expect(tab("#parameters")).to_have_text("11,935")
    tab.click_element("#start")
    expect(tab("#run-time")).to_contain_text("left")
    tab.draw_stroke(SEVEN, "#sketch")
    tab.page.reload()
    expect(tab("#first-layer canvas")).to_have_count(15)
    expect(tab("#sketch-answer")).to_have_text("7")
    expect(tab("#run-status")).to_have_text("Training")
    tab.click_element("#cancel")
    expect(tab("#run-status")).to_have_text("Cancelled")
    expect(tab("#use-result")).to_be_visible()


def test_diverged_run_shows_its_error(open_page):
    tab = open_page("#train?preset=nielsen&learning_rate=1e9&epochs=1", expected_error="status of 409")
    expect(tab("#parameters")).to_have_text("11,935")
    tab.click_element("#start")
    expect(tab("#run-problem")).to_contain_text("diverged")


def test_runs_can_be_overlaid_and_deleted(open_page, device, server):
    jobs = [server.train(preset="ng", max_evaluations=10, l2=l2, name=f"{device} λ {l2}") for l2 in (0, 10)]
    tab = open_page("#train", device)
    for job in jobs:
        tab.click_element(f"[aria-label='Chart {job['name']}']")
    expect(tab("#cost-chart polyline")).to_have_count(4)
    swatches = tab("#runs .swatch")
    colors = swatches.evaluate_all(GET_COLORS)
    tab.click_element(f"[data-key='focus {jobs[1]['id']}']")
    tab.page.reload()
    expect(tab("#legend li")).to_contain_text(["lambda 10", "lambda 0"])
    assert swatches.evaluate_all(GET_COLORS) == colors != colors[::-1]
    tab("#cost-chart").press("ArrowLeft")
    expect(tab("#cost-chart .readout")).to_contain_text(f"{jobs[1]['cost']:.4g}")
    tab.click_element(f"[aria-label='Delete {jobs[0]['name']}']")
    tab.click_element("#confirm [value=delete]")
    expect(tab("#cost-chart polyline")).to_have_count(2)
    expect(tab("#runs")).not_to_contain_text(jobs[0]["name"])


def test_the_gradient_check(open_page, device):
    tab = open_page("#train", device)
    expect(tab("#parameters")).to_have_text("10,285")
    tab.click_element("#gradient summary")
    tab.click_element("#check-gradient")
    expect(tab("#gradient-verdict")).to_contain_text("They agree")
    slopes = np.array(tab("#slopes td").all_text_contents(), float).reshape(-1, 2)
    np.testing.assert_allclose(slopes[:, 0], slopes[:, 1], atol=1e-7)
    assert slopes.any()


def test_uploading_previewing_and_deleting_a_data_set(open_page, device):
    rows = np.random.default_rng(0).integers(0, 256, (200, 785))
    rows[:, 0] = np.arange(200) % 10
    table = "\n".join(",".join(map(str, row)) for row in rows).encode()
    tab = open_page("#train", device)
    expect(tab("#data-summary")).to_contain_text("ex4")
    tab.choose_files("#upload", {"name": "cut.csv", "mimeType": "text/csv", "buffer": table[:-99]})
    expect(tab("#data-problem")).to_contain_text("200")
    tab.choose_files("#upload", {"name": "mine.csv", "mimeType": "text/csv", "buffer": table})
    expect(tab("#counts .value")).to_have_text(["20"] * 10)
    expect(tab("#samples canvas[width='28']")).to_have_count(30)
    expect(tab("#setting-dataset option:checked")).to_contain_text("mine")
    tab.click_element("#delete-dataset")
    tab.click_element("#confirm [value=delete]")
    expect(tab("#data-summary")).to_contain_text("ex4")
