import base64
import io

import pytest
from PIL import Image, ImageDraw
from playwright.sync_api import expect

from .page_driver import ONE, SEVEN, ZERO

COUNT_INK_PIXELS = """canvas => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height)
    .data.filter((value, index) => index % 4 === 3 && value > 0).length"""


def create_image_of_70(format="PNG"):
    image = Image.new("L", (400, 200), "white")
    canvas = ImageDraw.Draw(image)
    canvas.line([(70, 40), (150, 40), (100, 160)], "black", 10)
    canvas.ellipse((220, 35, 300, 165), outline="black", width=10)
    exif = Image.Exif()
    exif[0x0112] = 6
    image.rotate(90, expand=True).save(file := io.BytesIO(), format, exif=exif.tobytes())
    return {"name": f"70.{format.lower()}", "mimeType": f"image/{format.lower()}", "buffer": file.getvalue()}


def test_pad_and_prediction_fit_a_phone_viewport(open_page):
    tab = open_page(device="touch")
    expect(tab("canvas").first).to_have_accessible_name("Drawing surface")
    expect(tab("canvas").first).to_be_in_viewport(ratio=1)
    expect(tab("#bars")).to_be_in_viewport(ratio=1)
    expect(tab("#inside")).to_be_hidden()
    tab.draw_stroke(SEVEN)
    expect(tab("[aria-live]").first).to_have_text("7")


def test_the_first_view_is_under_300_kb(open_page):
    tab = open_page()
    tab.page.wait_for_load_state("networkidle")
    assert 10_000 < sum(len(request.response().body()) for request in tab.requests) < 300_000


def test_prediction_updates_on_stroke_undo_and_clear(open_page, device):
    tab = open_page(device=device)
    tab.draw_stroke(SEVEN, release=False)
    expect(tab("#answer")).to_have_text("7")
    tab.end_stroke()
    expect(tab("#bars .leads .digit")).to_have_text("7")
    assert tab("#seen").evaluate(COUNT_INK_PIXELS) > 30
    tab.draw_stroke([(x + 0.32, y) for x, y in ZERO])
    expect(tab("#answer")).to_have_text("70")
    assert tab.page.evaluate("scrollY") == 0
    tab.click_element("#undo")
    expect(tab("#answer")).to_have_text("7")
    tab.click_element("#clear")
    expect(tab("#answer")).to_be_empty()
    assert tab("#pad > canvas").evaluate(COUNT_INK_PIXELS) == 0
    tab.click_element("#undo")
    expect(tab("#answer")).to_have_text("7")


def test_each_digit_of_a_number_can_be_selected_by_its_box(open_page, device):
    tab = open_page(device=device)
    tab.click_element("[aria-label='The number 409']")
    expect(tab(".box")).to_have_text(["4", "0", "9"])
    tab.click_element(".box >> text=9")
    expect(tab("#bars .leads .digit")).to_have_text("9")
    tab.click_element("#marks >> text=0")
    expect(tab("#bars .leads .digit")).to_have_text("0")
    expect(tab("#answer")).to_have_text("409")


def test_drawing_by_keyboard(open_page):
    tab = open_page()
    tab("#pad > canvas").focus()
    for key in ["Space", *["ArrowDown"] * 10, "Space"]:
        tab.page.keyboard.press(key)
    expect(tab("#answer")).to_have_text("1")
    tab.page.keyboard.press("Delete")
    expect(tab("#answer")).to_be_empty()


@pytest.mark.parametrize("format", ["PNG", "TIFF", "WEBP"])
def test_image_is_shown_upright_with_a_box_on_each_digit(open_page, format):
    tab = open_page()
    tab.choose_files("#choose-picture", create_image_of_70(format))
    expect(tab("#answer")).to_have_text("70")
    expect(tab("#viewer img")).to_have_js_property("naturalWidth", 400)
    image_box, zero = tab("#viewer img").bounding_box(), tab(".box").last.bounding_box()
    assert (zero["x"] - image_box["x"]) / image_box["width"] == pytest.approx(220 / 400, abs=0.02)
    assert zero["height"] / image_box["height"] == pytest.approx(130 / 200, abs=0.04)
    expect(tab(".review")).to_be_hidden()
    tab.click_element("#clear")
    tab.draw_stroke(ONE)
    expect(tab("#answer")).to_have_text("1")
    expect(tab("#viewer")).to_be_hidden()


@pytest.mark.parametrize(("name", "text"), [("The decimal 2.5", "2.5"), ("The negative number -67", "-67")])
def test_examples_with_signs(open_page, name, text):
    tab = open_page()
    tab.click_element(f"[aria-label='{name}']")
    expect(tab("#answer")).to_have_text(text)


def test_ctrl_z_undoes_an_example_and_strokes_are_clamped_to_the_pad(open_page):
    tab = open_page()
    with tab.page.expect_request("**/api/predict"):
        tab.draw_stroke([*SEVEN[:2], (0.4, 1.1)])
    expect(tab("#answer")).to_have_text("7")
    tab.click_element("[aria-label='A three']")
    expect(tab("#answer")).to_have_text("3")
    with tab.page.expect_request("**/api/predict") as request_info:
        tab.page.keyboard.press("Control+z")
    assert max(y for _, y in request_info.value.post_data_json["strokes"][0]) == 480


def test_drawing_persists_across_a_reload(open_page):
    tab = open_page()
    tab.draw_stroke(SEVEN)
    tab.page.reload()
    expect(tab("#answer")).to_have_text("7")


@pytest.mark.parametrize(
    "event", ["new DragEvent('drop', { dataTransfer: data })", "new ClipboardEvent('paste', { clipboardData: data })"]
)
def test_image_can_be_dropped_or_pasted(open_page, event):
    tab = open_page()
    script = f"""encoded => {{
        const data = new DataTransfer();
        data.items.add(new File([Uint8Array.from(atob(encoded), (byte) => byte.charCodeAt(0))], "70.png"));
        document.dispatchEvent({event});
    }}"""
    tab.page.evaluate(script, base64.b64encode(create_image_of_70()["buffer"]).decode())
    expect(tab("#answer")).to_have_text("70")


def test_camera_input_works_on_a_phone(open_page):
    tab = open_page(device="touch")
    tab.choose_files("#take-photo", create_image_of_70("JPEG"))
    expect(tab("#answer")).to_have_text("70")


def test_invalid_image_shows_an_error_and_can_be_undone(open_page):
    tab = open_page(expected_error="status of 4")
    tab.draw_stroke(SEVEN)
    tab.choose_files("#choose-picture", {"name": "notes.png", "mimeType": "image/png", "buffer": b"notes"})
    expect(tab("#sheet-problem")).to_contain_text("picture")
    tab.click_element("#undo")
    expect(tab("#answer")).to_have_text("7")
    expect(tab("#sheet-problem")).to_be_hidden()


def test_superseded_prediction_is_aborted(open_page):
    tab = open_page()
    expect(tab("#model")).to_have_value("best")
    held_routes = []
    tab.page.route("**/api/predict", lambda route: route.continue_() if held_routes else held_routes.append(route))
    tab.click_element("[aria-label='A three']")
    tab.wait_until(lambda: held_routes)
    tab.click_element("[aria-label='A crossed seven']")
    expect(tab("#answer")).to_have_text("7")
    held_routes[0].continue_()
    assert tab.wait_until(lambda: held_routes[0].request.failure) == "net::ERR_ABORTED"
    tab.page.wait_for_timeout(200)
    assert tab("#answer").text_content() == "7"


def test_only_one_request_is_pending_during_a_stroke(open_page):
    tab = open_page()
    expect(tab("#model")).to_have_value("best")
    with tab.hold_requests("**/api/predict") as held_routes:
        tab.draw_stroke(ZERO, release=False)
        assert len(held_routes) == 1
    expect(tab("#answer")).to_have_text("0")
