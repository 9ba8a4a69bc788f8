"""Record the page as a GIF for the README: python -m tests.browser.animation"""

import io
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

from ..conftest import Server
from ..model.reading.writing import mark_sheet, photographed
from .page_driver import PageDriver, encode_upload, find_browser

OUTPUT_PATH = Path(__file__).parents[2] / "docs" / "page.gif"
SCREEN_OPTIONS = {"viewport": {"width": 1200, "height": 780}, "device_scale_factor": 0.75}

FOUR = [[(0.33, 0.24), (0.27, 0.42), (0.19, 0.58), (0.32, 0.57), (0.45, 0.56)], [(0.38, 0.38), (0.36, 0.78)]]
ARC = [(0.66 - 0.1 * np.cos(angle), 0.37 - 0.14 * np.sin(angle)) for angle in np.linspace(0.2, 3.8, 9)]
TWO = [[*ARC, (0.65, 0.61), (0.56, 0.77), (0.68, 0.76), (0.8, 0.75)]]
EIGHT = [[(0.5 + 0.13 * np.sin(2 * angle), 0.5 - 0.32 * np.cos(angle)) for angle in np.linspace(0.4, -6, 26)]]
SHEET = [["12", "3.5", "47"], ["80", "7.25", "26"], ["59", "", "30"], ["64", "10.5", "-18"], ["73", "9", "52"]]


class Recorder:
    def __init__(self, tab):
        self.tab, self.frames, self.durations = tab, [], []

    def capture_frame(self, duration_ms, delay_ms=250):
        """Wait `delay_ms` for rendering to finish, so that the recording does not depend on CPU load."""
        self.tab.page.wait_for_timeout(delay_ms)
        self.frames.append(Image.open(io.BytesIO(self.tab.page.screenshot())).convert("RGB"))
        self.durations.append(duration_ms)

    def record_strokes(self, strokes, steps=1):
        for stroke in strokes:
            self.tab.draw_stroke(stroke, steps=steps, on_step=lambda: self.capture_frame(70))

    def save_gif(self):
        """With one palette for all frames, a GIF holds only what changes between them."""
        sample = Image.fromarray(np.vstack(self.frames[::4]))
        palette = sample.quantize(127, Image.Quantize.MEDIANCUT, kmeans=2)
        first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in self.frames)
        first.save(OUTPUT_PATH, save_all=True, append_images=rest, duration=self.durations, loop=0)


def record_demo(tab, recorder):
    recorder.capture_frame(600)
    recorder.record_strokes(FOUR, steps=2)
    recorder.record_strokes(TWO)
    recorder.capture_frame(1300)

    tab.click_element("#clear")
    tab("#model").select_option("nielsen")
    tab.click_element("#look-inside")
    recorder.record_strokes(EIGHT)
    recorder.capture_frame(1300)
    tab.click_element("#backprop-tab")
    for stage in "error", "back":
        tab.click_element(f"[value={stage}]")
        recorder.capture_frame(1100, delay_ms=600)
    tab.click_element("#network-tab")
    tab("#model").select_option("best")
    recorder.capture_frame(1600, delay_ms=1000)

    tab.click_element("#close-inside")
    tab.page.evaluate("scrollTo(0, 0)")
    tab.choose_files("#choose-picture", encode_upload(photographed(mark_sheet(SHEET)), "marks.jpg"))
    tab("#drop-words").wait_for()
    recorder.capture_frame(1500)
    tab.click_element("#drop-words")
    recorder.capture_frame(900)
    for cell_label in "Row 2, column 2", "Row 4, column 3":
        tab.click_element(f"[aria-label='{cell_label}']")
        recorder.capture_frame(1100)
    tab.click_element("#copy")
    recorder.capture_frame(1000)

    tab.open_view("train")
    tab("#parameters").filter(has_text="10,285").wait_for()
    tab("#start").dispatch_event("click")  # A real click would scroll the settings.
    tab("#run-status").filter(has_text="Training").wait_for()
    while tab("#cancel").is_visible():
        recorder.capture_frame(160, delay_ms=120)
    recorder.capture_frame(2600)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        server = Server(Path(directory) / "home").start()
        try:
            tab = PageDriver(playwright.chromium.launch(executable_path=find_browser(playwright)), **SCREEN_OPTIONS)
            tab.page.goto(server.url)
            record_demo(tab, recorder := Recorder(tab))
        finally:
            server.stop()
    recorder.save_gif()
    print(f"{OUTPUT_PATH.name}: {len(recorder.frames)} frames, {OUTPUT_PATH.stat().st_size // 1000} KB")
