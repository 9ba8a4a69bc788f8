"""The Backprop panel, the homework check, sweeps, and the lessons that link to them."""

import io
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from ..lessons.lesson import Lesson
from ..model.inspection.test_homework import build_ng_answer, create_problem
from .page_driver import SEVEN

pytestmark = pytest.mark.long


def parse_numbers(locator):
    return [
        float(number)
        for number in re.findall(r"-?[\d.]+(?:e-\d+)?", re.sub("−", "-", locator.inner_text()).replace(",", ""))
    ]


def test_one_step_lesson_matches_the_page(open_page, device):
    lesson, tab = Lesson("one-step"), open_page("", device)
    tab.click_element("#open-lessons")
    tab.click_element("#lesson >> text=One step")

    def follow_link(step, link, equation):
        tab.click_element(f"#lesson a[href='{lesson.get_links(step)[link]}']")
        expect(tab("#equation")).to_contain_text(equation)
        expect(tab("#equation")).to_be_in_viewport()

    follow_link(1, 0, "zˡ = wˡ")
    expect(tab("#answer")).to_have_text("4")
    for link, (equation, words) in enumerate((("⊙ σ′", "is only #"), ("δᴸ = aᴸ − y", "size of δ is #"))):
        follow_link(2, link, equation)
        lesson.assert_figures(2, words, abs(parse_numbers(tab("#backprop-unit .sum").last)[-1]))
    follow_link(3, 0, "BP2")
    follow_link(4, 0, "BP4")
    expect(tab("#backprop-unit canvas")).to_have_attribute("width", "28")
    for link, rate in enumerate(("3", "0.01", "1")):
        follow_link(5, link, "η")
        expect(tab("[name=rate]")).to_have_value(rate)
        expect(tab("#outcome dd").first).to_have_text("0")
        tab.click_element("#until-right")
        expect(tab("#outcome")).to_contain_text("4 → 1")
        (steps,), (before, after) = (parse_numbers(tab("#outcome dd").nth(index)) for index in (0, -1))
        lesson.assert_figures(5, f", {rate}] | # | # |", steps, after / 100, tolerance=0.5)
    lesson.assert_figures(5, "it read #", before / 100)
    lesson.assert_all_percentages_checked()


def test_steps_survive_reload_and_slow_responses_and_reset_with_the_drawing(open_page):
    tab = open_page("#draw?model=ng&inside=backprop")
    tab.draw_stroke(SEVEN)
    expect(tab("[name=label]")).to_have_value("7")
    with tab.hold_requests("**/api/inspect"):
        tab.draw_stroke([SEVEN[-1], (0.44, 0.86)])  # A longer stem.
        tab("[name=label]").select_option("1")
    expect(tab("#correct")).to_be_enabled()  # The delayed prediction has arrived.
    expect(tab("#answer")).to_have_text("7")
    tab.click_element("[value=update]")
    tab.click_element("#backprop-diagram-1-4")
    expect(tab("#backprop-unit h3")).to_have_text("Unit 5 of layer 1")
    with tab.hold_requests("**/api/backpropagation") as held_routes:
        tab("#take-step").dblclick()
        tab.wait_until(lambda: len(held_routes) >= 2)
        held_routes.reverse()
    expect(tab("#outcome dd").first).to_have_text("2")
    before, after = parse_numbers(tab("#outcome dd").nth(1))
    assert after < before
    tab.page.reload()
    expect(tab("#outcome dd").first).to_have_text("2")
    expect(tab("[name=label]")).to_have_value("1")
    tab.click_element("[aria-label='A three']")
    expect(tab("#outcome dd").first).to_have_text("0")
    expect(tab("[name=label]")).to_have_value("3")


def test_backprop_label_resets_for_each_dataset_image(open_page):
    tab = open_page("#models?model=nielsen")
    for label, predicted in (4, 9), (7, 2):
        tab.click_element(f"#confusion [aria-label$='written as {label} and read as {predicted}']")
        expect(tab("#mistakes strong").last).to_have_text(f"{label}→{predicted}")
        tab.click_element("#mistakes button >> nth=0")
        expect(tab("#answer")).to_have_text(str(predicted))
        tab.click_element("#look-inside")
        tab.click_element("#backprop-tab")
        expect(tab("[name=label]")).to_have_value(str(predicted))
        tab.page.go_back()


def test_homework_is_downloaded_and_checked(open_page, device):
    tab = open_page("#train?open=homework", device, expected_error="status of 422")
    tab("#homework-kind").select_option("nielsen")
    expect(tab("#homework .snippet:visible")).to_contain_text("nabla_w1")
    problem_file = tab.download_file("#homework a:visible")
    assert np.load(io.BytesIO(problem_file))["w1"].shape == (15, 784)

    def submit_solution(content):
        tab.choose_files("#check-homework", {"name": "<b>.npz", "mimeType": "application/zip", "buffer": content})

    submit_solution(problem_file)
    expect(tab("#homework-problem")).to_contain_text("no answer")
    for faults, title in (["biases_penalised"], "<b>.npz does not agree yet"), ([], "<b>.npz agrees with ours"):
        np.savez(file := io.BytesIO(), **build_ng_answer(*create_problem(), faults=faults))
        submit_solution(file.getvalue())
        expect(tab("#homework-title")).to_have_text(title)
        expect(tab("#homework-mistakes li")).to_have_count(len(faults))
        expect(tab("#homework-parts mark")).to_have_count(3 * len(faults))


def test_sweep_is_charted_against_its_setting(open_page, device):
    tab = open_page("#train?preset=ng&optimizer=lbfgs&max_evaluations=20", device)
    tab.click_element("#sweep summary")
    tab("#vary").select_option("l2")
    tab("#values").fill("10, 0, 0,5")
    expect(tab("#start")).to_have_text("Start 3 runs")
    tab("#start").dblclick()
    expect(tab("#final-accuracy-chart svg svg circle")).to_have_count(6)
    tab.page.reload()
    expect(tab("#comparison-title")).to_have_text("Final figures against penalty λ")
    expect(tab("#final-cost-chart text")).to_contain_text([re.compile("^0$"), "0.5", "10", "Penalty λ"])
    expect(tab("#values")).to_have_value("10 0 0,5")
    tab.click_element("#speeds summary")
    expect(tab("#gradient-size-chart polyline")).to_have_count(2)


def test_convolutions_are_editable_and_saved_in_the_url(open_page):
    tab = open_page("#train?preset=quick", expected_error="status of 422")
    expect(tab("#parameters")).to_have_text("55,450")
    tab.click_element("text=Rarer settings")
    tab.click_element("[aria-label='Remove convolution 2']")
    tab("[data-key='channels 0']").fill("0")
    expect(tab("#rare-fields .problem:visible")).to_contain_text("at least 1")
    tab("[data-key='channels 0']").fill("4")
    expect(tab("#parameters")).to_have_text(count := f"{4 * 37 + 96 * (4 * 36 + 1) + 970:,}")
    tab.page.reload()
    expect(tab("#parameters")).to_have_text(count)
    expect(tab("[data-key='channels 0']")).to_have_value("4")
    expect(tab("#setting-name")).to_have_attribute("placeholder", "my quick, 4 of 6×6 stride 2 pooled")


def test_lesson_links_open_their_experiments_and_keep_the_scroll_position(open_page, client):
    tab = open_page("#draw?lesson=")
    for lesson in client.get("/api/lessons").json()["items"]:
        tab.click_element(f"#lesson >> text={lesson['title']}")
        expect(tab("#lesson h2")).to_have_text(lesson["title"])
        for link in tab("#lesson a[href^='#train?preset']").all():
            link.click()
            href = link.get_attribute("href")
            preset, runs = re.search(r"preset=(\w+)", href)[1], href.partition("values=")[2].count("+") + 1
            expect(tab("#share-command")).to_contain_text(f"digitlab train {preset}")
            expect(tab("#start")).to_have_text(f"Start {runs} runs" if runs > 1 else "Start training")
            expect(tab("#start")).to_be_in_viewport()
            expect(tab("#train-view .problem:visible")).to_have_count(0)
            expect(link).to_be_in_viewport()
        for link in tab("#lesson a[href^='#?']").all():
            assert client.get(f"/api/lessons/{link.get_attribute('href').partition('=')[2]}").is_success
        tab.click_element("#all-lessons")
    tab.click_element("#lesson >> text=Overfitting")
    tab("#lesson table").last.scroll_into_view_if_needed()
    tab.page.wait_for_function("() => JSON.parse(sessionStorage.lesson).top")
    tab.page.reload()
    expect(tab("#lesson table").last).to_be_in_viewport()
