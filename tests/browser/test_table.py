"""Reviewing, editing and exporting the table of an image."""

import csv
import io
import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from ..model.reading.writing import MARKS, drawing, mark_sheet, paint, photographed, write
from .page_driver import SEVEN, encode_upload

HEADINGS = ["?"] * 3
FLAGGED_CELLS = "#cells [aria-invalid]"


def get_cell_selector(row, column):
    return f"[aria-label='Row {row}, column {column}']"


def open_images(tab, *files):
    tab.choose_files("#choose-picture", *files or [encode_upload(mark_sheet())])
    expect(tab("#save-table")).to_be_enabled()
    expect(tab(get_cell_selector(1, 1))).to_be_visible()
    return tab


def download_table(tab):
    return list(csv.reader(tab.download_file("#save-table").decode("utf-8-sig").splitlines()))


def edit_cell(tab, selector, text):
    tab.click_element(selector)
    tab(selector).fill(text)
    tab.page.keyboard.press("Enter")


def test_reviewed_photo_gives_a_correct_table(open_page, device):
    expected = [["12", "3.5", "47"], ["80", "71", "26"], ["59", "-6", "30"]]
    sheet = paint(mark_sheet(), write("K1", height=54, at=(320, 288)), "navy", 4)  # An illegible 7.
    tab = open_images(open_page(device=device), encode_upload(photographed(sheet).rotate(93, expand=True), "photo.jpg"))
    tab.click_element("#drop-words")
    expect(tab("#unsure-count")).to_have_text(re.compile(r"[1-4] of 9 needs? a look"))
    tab.click_element("#next-unsure")
    while tab(FLAGGED_CELLS).count():
        row, column = map(int, re.findall(r"\d+", tab("#cells .selected").get_attribute("aria-label")))
        if tab("#cell-text").text_content() != expected[row - 1][column - 1]:
            edit_cell(tab, "#cells .selected", expected[row - 1][column - 1])
        else:
            tab("#accept").dispatch_event("click")
    expect(tab("#unsure-count")).to_have_text("9 numbers, none unsure")
    assert download_table(tab) == expected
    annotated = Image.open(io.BytesIO(tab.download_file("#save-picture")))
    assert annotated.width > annotated.height


def test_keyboard_navigation_and_editing(open_page):
    tab = open_images(open_page())
    keyboard = tab.page.keyboard
    expect(tab(get_cell_selector(1, 1))).to_be_focused()
    keyboard.press("Tab")
    keyboard.type("Größe")
    keyboard.press("Enter")
    expect(tab(get_cell_selector(1, 3))).to_be_focused()
    keyboard.type("oops")
    keyboard.press("Escape")
    for key in "ArrowDown", "Delete", "ArrowDown", "ArrowLeft", *"=1,5", "ArrowUp":
        keyboard.press(key)
    assert download_table(tab) == [["?", "Größe", "?"], ["12", "3.5", ""], ["80", "'=1,5", "26"], MARKS[2]]
    tab.click_element("#undo")
    expect(tab(get_cell_selector(3, 2))).to_be_empty()


def test_selection_is_synchronized_between_table_and_image(open_page, device):
    tab = open_images(open_page(device=device))
    image_box = tab("#viewer img").bounding_box()
    for text, row, column in ("47", 2, 3), ("", 3, 2):
        x, y = (110 + 240 * (column - 1)) / 800, (95 + 110 * (row - 1)) / 520
        point = image_box["x"] + x * image_box["width"], image_box["y"] + y * image_box["height"]
        (tab.page.touchscreen.tap if tab.has_touch else tab.page.mouse.click)(*point)
        expect(tab(get_cell_selector(row, column))).to_contain_class("selected")
        expect(tab("#cell-text")).to_have_text(text)
    tab.click_element(get_cell_selector(4, 1))
    expect(tab("#viewer .selected")).to_have_attribute("data-text", "59")
    assert tab("#close-up .selected").bounding_box()["height"] > 30


def test_rows_and_columns_are_added_and_dropped_and_a_double_click_drops_one(open_page):
    tab = open_images(open_page())
    tab.click_element(".lines summary")
    tab("#drop-row").dblclick()
    tab.click_element(get_cell_selector(1, 2))
    tab.click_element("#drop-column")
    tab.click_element("#remove-number")
    tab.click_element("#row-before")
    tab.page.keyboard.type("1")
    tab.click_element("#column-after")
    tab.page.keyboard.type("2")
    assert download_table(tab) == [["", "1", "2"], ["12", "", ""], ["80", "26", ""], ["59", "30", ""]]


def test_edits_persist_per_tab_across_reload_and_model_change(open_page, server):
    tab = open_images(open_page())
    tab.click_element("#drop-words")
    edit_cell(tab, get_cell_selector(2, 2), "7")
    tab.click_element(get_cell_selector(1, 1))
    tab.page.keyboard.type("13")
    other = tab.context.new_page()
    other.goto(server.url)
    other.click("[aria-label='A three']")
    expect(other.locator("#answer")).to_have_text("3")
    tab.page.reload()
    expect(tab(get_cell_selector(1, 1))).to_have_value("13")
    with tab.page.expect_response("**/api/predict") as response_info:
        tab("#model").select_option("quick")
    assert response_info.value.json()["model"] == "quick"
    assert download_table(tab) == [["13", "3.5", "47"], ["80", "7", "26"], MARKS[2]]


def test_pad_stored_by_version_0_2_loads(open_page):
    tab = open_page()
    expect(tab("#model")).to_have_value("best")
    edits = [{"drop": "row", "at": 0, "layout": "[0,null]"}, {"row": 2, "column": 1, "text": "7", "layout": "[0,null]"}]
    content = {"files": [{"id": "a", "name": "sheet.png"}], "changes": {"a/0": {"edits": edits}}}
    script = """([pad, bytes]) => new Promise((resolve) => {
        sessionStorage.pad = JSON.stringify(pad);
        indexedDB.open("digitlab").onsuccess = ({ target }) => {
            const transaction = target.result.transaction("files", "readwrite");
            const record = { id: "a", name: "sheet.png", bytes: Uint8Array.from(bytes).buffer, used: Date.now() };
            transaction.objectStore("files").put(record);
            transaction.oncomplete = () => resolve();
        };
    })"""
    tab.page.evaluate(script, [{"content": content, "sheet": "a/0"}, list(encode_upload(mark_sheet())["buffer"])])
    tab.page.reload()
    assert download_table(tab) == [MARKS[0], ["80", "7", "26"], MARKS[2]]


def test_copying_needs_no_secure_context(open_page):
    tab = open_images(open_page(permissions=["clipboard-read"]))
    tab.page.evaluate("window.paste = navigator.clipboard; delete Navigator.prototype.clipboard")
    tab.click_element("#copy")
    assert tab.page.evaluate("paste.readText()") == "\n".join(map("\t".join, [HEADINGS, *MARKS]))


def test_touch_drag_selects_no_region_and_pinch_zooms(open_page):
    tab = open_images(open_page(device="touch"))
    request_count, initial_box = len(tab.requests), tab("#viewer img").bounding_box()
    tab.draw_stroke(SEVEN[:2], "#viewer")
    assert tab("#viewer img").bounding_box() == initial_box
    tab.pinch_element("#viewer", 30, 90)
    zoomed = tab("#viewer img").bounding_box()
    assert zoomed["width"] == pytest.approx(3 * initial_box["width"], rel=0.1)
    tab.draw_stroke([(0.7, 0.5), (0.3, 0.5)], "#viewer")
    assert tab("#viewer img").bounding_box()["x"] < zoomed["x"] - 50
    assert (download_table(tab), len(tab.requests)) == ([HEADINGS, *MARKS], request_count)


def test_region_of_a_rotated_image_keeps_its_edits(open_page, device):
    tab = open_images(open_page(device=device), encode_upload(mark_sheet().rotate(90, expand=True)))
    edit_cell(tab, get_cell_selector(2, 3), "41")
    tab.click_element("#choose-part")
    tab.draw_stroke([(0.66, 0.31), (0.97, 0.7)], "#viewer img")
    expect(tab("#cells input")).to_have_count(2)
    assert download_table(tab) == [["41"], ["26"]]
    tab.click_element("#whole-picture")
    expect(tab(get_cell_selector(2, 3))).to_have_value("41")


def test_rotating_a_single_digit(open_page):
    tab = open_page()
    tab.choose_files("#choose-picture", encode_upload(drawing("9")))
    expect(tab("#answer")).to_have_text("9")
    tab("#turn").dblclick()
    expect(tab("#answer")).to_have_text("6")


def test_several_files_show_progress_and_skip_an_invalid_one(open_page):
    tab = open_page(expected_error="status of 422")
    expect(tab("#model")).to_have_value("best")
    pdf = encode_upload(mark_sheet(), "<b>.pdf", save_all=True, append_images=[mark_sheet([["1", "2"]])])
    with tab.hold_requests("**/api/predict") as held_routes:
        tab.choose_files("#choose-picture", pdf, encode_upload(drawing("7")) | {"name": "notes", "buffer": b"notes"})
        expect(tab("#sheets-stage")).to_have_text("0 of 2 pages read")
        tab.wait_until(lambda: held_routes)
        held_routes.pop().continue_()
        expect(tab("#sheets-stage")).to_have_text("1 of 3 pages read")
        expect(tab("#save-table")).to_be_disabled()
    expect(tab("#sheet-problem")).to_contain_text("notes is left out. The file is no picture")
    assert download_table(tab) == [HEADINGS, *MARKS, ["?", "?", ""], ["1", "2", ""]]
    tab("#sheet-choice").select_option(label="<b>.pdf, page 2")
    edit_cell(tab, get_cell_selector(2, 1), "11")
    tab("#sheet-choice").select_option(index=0)
    expect(tab(get_cell_selector(2, 1))).to_have_value("12")
    tab.click_element("#undo")
    expect(tab(get_cell_selector(2, 1))).to_have_value("1")


def test_the_example_table(open_page):
    tab = open_page()
    tab.click_element("[aria-label='A table']")
    assert download_table(tab) == [["12", "3.5", "-4"], ["27", "6.25", "18"], ["40", "", "-9"], ["58", "10.7", "36"]]


def test_inspector_follows_the_selected_cell(open_page):
    tab = open_images(open_page("#draw?inside=evidence"))
    tab.click_element(get_cell_selector(3, 1))
    expect(tab("#evidence-title")).to_have_text("Why an 8?")
