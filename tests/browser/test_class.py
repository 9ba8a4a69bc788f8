"""A teacher and two students, each in a separate browser context."""

import csv
import re

import pytest
from playwright.sync_api import expect

from .page_driver import SEVEN
from .test_accessibility import AXE_PATH, assert_accessible

pytestmark = pytest.mark.long

CONNECTION_ERROR = "Failed to load resource"


def join_class(tab, name, code=None):
    if code:
        tab("[name=code]").fill(code)
    tab("#joining [name=name]").fill(name)
    tab("#join").dblclick()
    expect(tab("#joining")).to_be_hidden()


def run_training(tab):
    expect(tab("#parameters")).to_have_text("10,285")
    tab.click_element("#start")
    expect(tab("#run-status")).to_have_text("Finished")


def test_class_session_survives_a_server_restart(open_page, start_server):
    server = start_server(require_token=True)
    teacher = open_page("#class", url=server.links["owner"], expected_error=CONNECTION_ERROR)
    expect(teacher("#short-address")).to_have_text(f"{server.url.removeprefix('http://')}/join")
    assert "token" not in teacher.page.url
    experiment = "#train?preset=ng&max_evaluations=20"
    ada = open_page(experiment, "touch", url=server.links["class"], expected_error=CONNECTION_ERROR)
    expect(ada("#code-field")).to_be_hidden()
    join_class(ada, "<b>Ada")
    bo = open_page("", "touch", url=f"{server.url}/join", expected_error=CONNECTION_ERROR)
    join_class(bo, "Bo", teacher("#class-code").text_content().lower())
    expect(teacher("#joined")).to_have_text("2 students joined")
    assert [member.context.cookies() for member in (teacher, ada, bo)] == [[]] * 3

    run_training(ada)
    assert ada.download_file("#history-file").startswith(b"step,")
    bo.page.goto(f"{server.url}/#models")
    bo.click_element("#model-list >> text=<b>Ada")
    expect(bo("#draw-with")).to_be_visible()
    expect(bo("#rename")).to_be_hidden()
    bo.page.goto(f"{server.url}/{experiment}")
    run_training(bo)
    expect(bo("#runs li")).to_have_count(1)

    teacher.click_element("#toggle-round")
    ada.click_element("#notice a")
    for digit in range(10):
        if digit == 4:
            expect(ada("#round-count")).to_have_text("5 of 10")
            server.stop()
            expect(teacher("#offline")).to_be_visible()
            server.start()
            ada.page.reload()
        expect(ada("#round-prompt")).to_have_text(f"Write the digit {digit}")
        ada.draw_stroke(SEVEN, "#round-pad")
        ada.click_element("#round-next")
    expect(ada("#writing-state")).to_contain_text("written all ten")
    expect(ada("#standings .own")).to_contain_text(re.compile(r"<b>Ada.*\d%10.0%"))
    expect(teacher("#hardest li")).to_have_count(9)
    if AXE_PATH.exists():
        assert_accessible(teacher)
        assert_accessible(ada)

    teacher.page.goto(server.links["class"] + "#class")  # The class link does not downgrade the teacher.
    teacher.click_element("#hardest [aria-label='Remove this 0']")
    teacher.click_element("#confirm [value=delete]")
    expect(teacher("#on-class")).to_have_text("Our 9 digits")
    expect(ada("#write-digits")).to_be_visible()
    teacher("[aria-label='Nickname of <b>Ada']").fill("=Ada")
    teacher.page.keyboard.press("Enter")
    expect(teacher("#standings")).to_contain_text("=Ada")
    assert "'=Ada" in [row[0] for row in csv.reader(teacher.download_file("#board-file").decode().splitlines())]

    teacher.click_element("[aria-label='Remove Bo']")
    teacher.click_element("#confirm [value=delete]")
    expect(bo("#notice")).to_contain_text("removed you")
    expect(bo("#start")).to_be_disabled()
    code = teacher("#class-code").text_content()
    teacher.click_element("#rules summary")
    teacher.click_element("#new-links")
    teacher.click_element("#confirm [value=delete]")
    expect(teacher("#class-code")).not_to_have_text(code)
    expect(open_page("", url=server.links["class"])("#notice")).to_contain_text("This link has ended")
    teacher.click_element("#clear-class")
    teacher.click_element("#confirm [value=delete]")
    expect(teacher("#standings tr")).to_have_count(2)
    expect(ada("#notice")).to_contain_text("The class has ended")
    expect(teacher("main .problem:visible")).to_have_count(0)


def test_queued_run_shows_its_position_and_can_be_deleted(open_page, start_server):
    server = start_server(require_token=True, cores=1)
    server.join("Ada")
    server.wait_for(server.submit(preset="nielsen", epochs=1000), lambda job: job["status"] == "running")
    ada = open_page("#train", url=server.links["Ada"], expected_error="status of 404")
    expect(ada("#parameters")).to_have_text("10,285")
    ada.click_element("#start")
    expect(ada("#run-time")).to_contain_text("at place 1")
    ada.click_element("#runs [aria-label^=Delete]")
    ada.click_element("#confirm [value=delete]")
    expect(ada("#earlier")).to_be_hidden()


def test_invalid_limits_are_each_reported_at_their_field(open_page, start_server):
    teacher = open_page("#class", url=start_server(require_token=True).links["owner"], expected_error="status of 422")
    expect(teacher("#class-code")).not_to_be_empty()
    teacher.click_element("#rules summary")
    teacher("#time-limit").fill("-1")
    teacher("#quota").fill("many")
    teacher.page.keyboard.press("Enter")
    expect(teacher("#limits .problem")).to_contain_text(["Time limit:", "Quota:"])
    expect(teacher("#limits-problem")).to_be_empty()


def test_class_features_are_hidden_on_a_private_server(open_page, finished_job):
    tab = open_page("#models")
    expect(tab("#model-list")).to_contain_text("a short run")
    expect(tab("[data-view=class]")).to_be_hidden()
    assert "Teacher" not in tab("body").inner_text()
