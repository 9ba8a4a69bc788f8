"""Guest permissions, and recovery from a lost connection."""

import pytest
from playwright.sync_api import expect

from .page_driver import SEVEN

pytestmark = pytest.mark.long


def test_guest_can_draw_and_inspect_and_sees_locked_features(open_page, start_server):
    tab = open_page("#draw?inside=network", url=f"{start_server(require_token=True).url}/")
    tab.draw_stroke(SEVEN)
    expect(tab(".units.output .bright")).to_have_text("7")
    tab.click_element("#correct")
    tab.click_element("#teach-tab")
    expect(tab(".locked:visible")).to_contain_text(["Corrections are locked", "Teaching is locked"])
    expect(tab("#keypad button").first).to_be_disabled()
    tab.open_view("train")
    expect(tab("#parameters")).to_have_text("10,285")
    expect(tab(".locked:visible")).to_contain_text("Join the class")
    expect(tab("#start")).to_be_disabled()
    tab.open_view("models")
    expect(tab("#mistakes li")).to_have_count(20)
    expect(tab("#import")).to_be_disabled()


def test_drawing_and_run_survive_a_server_restart(open_page, start_server):
    server = start_server()
    tab = open_page("#train?preset=nielsen&epochs=1000", url=f"{server.url}/", expected_error="Failed to load resource")
    expect(tab("#parameters")).to_have_text("11,935")
    tab.click_element("#start")
    expect(tab("#run-status")).to_have_text("Training")
    server.stop()
    expect(tab("#offline")).to_contain_text("not reachable")
    tab.open_view("draw")
    tab.draw_stroke(SEVEN)
    expect(tab("#offline")).to_be_visible()
    server.start()
    expect(tab("#answer")).to_have_text("7")
    expect(tab("#offline")).to_be_hidden()
    tab.open_view("train")
    expect(tab("#setting-epochs")).to_have_value("1000")
    tab.click_element("#cancel")
    expect(tab("#run-status")).to_have_text("Cancelled")
