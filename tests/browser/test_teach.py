"""Collecting corrections, teaching, and selecting a model."""

import re

import pytest
from playwright.sync_api import expect

from .page_driver import ONE, SEVEN, ZERO

pytestmark = pytest.mark.long


@pytest.fixture
def isolated_server(start_server):
    return start_server()


def list_labels(server):
    return [correction["label"] for correction in server.client.get("/api/corrections").json()["items"]]


def test_correction_requires_a_character_and_can_be_undone(open_page, isolated_server):
    tab = open_page(url=f"{isolated_server.url}/")
    tab.click_element("[aria-label='The number 409']")
    tab("#correct").dblclick()
    expect(tab("#keypad button").first).to_be_disabled()
    tab.click_element("[aria-label='Mark 2, read as 0']")
    tab.click_element("#keypad >> text=6")
    expect(tab("#corrected")).to_contain_text("Kept as your 6.")
    (correction,) = isolated_server.client.get("/api/corrections").json()["items"]
    assert (correction["label"], correction["drawing"]["digit"]) == (6, 1)
    tab.click_element("#corrected >> text=Undo")
    expect(tab("#corrected")).to_have_text("It is not kept any more.")

    tab.click_element("[aria-label='A three']")
    expect(tab("#answer")).to_have_text("3")
    tab("#correct").dblclick()
    tab.click_element("#clear")
    tab.draw_stroke([(0.5, 0.5), (0.5, 0.52)])
    tab.click_element("#correct")
    tab.click_element("#keypad >> text=1")
    expect(tab("#correction-problem")).to_contain_text("only a dot")
    assert list_labels(isolated_server) == []


def test_round_keeps_drawings_across_reload_finish_and_double_click(open_page, isolated_server):
    tab = open_page("#draw?inside=teach", url=f"{isolated_server.url}/")
    tab.click_element("#start-round")
    tab.draw_stroke(ZERO, "#round-pad")
    tab("#round-next").dblclick()
    expect(tab("#round-count")).to_have_text("2 of 50")
    tab.draw_stroke(ONE, "#round-pad")
    tab.page.reload()
    expect(tab("#round-count")).to_have_text("2 of 50")
    tab.click_element("#end-round")
    expect(tab("#corrections li")).to_have_text(["1", "0"])

    tab("[aria-label='Remove this 1']").hover()
    for count in 1, 2:  # The second click comes once the next delete button has moved under the pointer.
        tab.page.mouse.down(click_count=count)
        tab.page.mouse.up(click_count=count)
        expect(tab("#corrections li")).to_have_text(["0"])
    tab.click_element("#bring-back")
    expect(tab("#corrections li")).to_have_text(["1", "0"])


def test_teaching_report_uses_the_full_pipeline(open_page, isolated_server):
    two_bars = [[[0, 0], [0, 100]], [[55, 0], [55, 100]]]
    isolated_server.client.post("/api/corrections", json={"strokes": two_bars, "label": 0})
    tab = open_page("#draw?model=nielsen&inside=teach", url=f"{isolated_server.url}/", expected_error="ERR_FAILED")
    tab.page.route("**/api/predict/batch", lambda route: route.abort(), times=1)  # The page retries after reconnecting.
    tab.click_element("#start-teaching")
    expect(tab("#taught .gallery li")).to_have_text(re.compile(r"1 ?1 → 1 ?1"))
    expect(tab("#taught")).to_contain_text("Teaching cannot help with 1 drawing")


def test_selected_model_persists_and_its_deletion_is_reported(open_page, server):
    model = server.train(preset="ng", max_evaluations=1, name="fleeting")["model"]
    tab = open_page(expected_error="status of 404")
    tab("#model").select_option(model)
    tab.page.goto(server.url)
    expect(tab("#model")).to_have_value(model)
    server.client.delete(f"/api/models/{model}")
    with tab.hold_requests("**/api/models?*") as held_routes:
        tab.draw_stroke(SEVEN, release=False)
        tab.wait_until(lambda: held_routes)
        tab.end_stroke()
        tab.wait_until(lambda: len(held_routes) > 1)  # Each 404 response reloads the model list.
    expect(tab("#answer")).to_have_text("7")
    expect(tab("#model-notice")).to_contain_text("“fleeting” is gone")


def test_model_selected_during_a_slow_list_request_stays_selected(open_page):
    tab = open_page("#draw?model=nielsen")
    expect(tab("#model")).to_have_value("nielsen")
    tab.open_view("models")
    expect(tab("#mistakes li")).to_have_count(20)
    with tab.hold_requests("**/api/models?*") as held_routes:
        tab.open_view("draw")
        tab.wait_until(lambda: held_routes)
        tab("#model").select_option("ng")
        tab("#model option").first.evaluate("option => option.remove()")  # Makes the arrival of the list observable.
    expect(tab("#model option").first).to_have_text("best")
    expect(tab("#model")).to_have_value("ng")


def test_round_fits_a_landscape_phone(open_page):
    tab = open_page("#draw?inside=teach", "touch", viewport={"width": 740, "height": 340})
    tab("#take-photo").tap(trial=True)  # Fails if another element covers it.
    tab.click_element("#start-round")
    for selector in "#round-pad", "#round-next", "#end-round":
        expect(tab(selector)).to_be_in_viewport(ratio=1)
