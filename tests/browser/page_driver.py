"""Drives the page in Chromium, emulating a laptop with a mouse or a phone with a touch screen."""

import io
import os
import shutil
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np

from ..conftest import wait_until

BROWSER_NAMES = ("chromium", "chromium-browser", "google-chrome", "chrome", "msedge")
DEVICES = {
    "mouse": {"viewport": {"width": 1366, "height": 768}},
    "touch": {"viewport": {"width": 360, "height": 800}, "has_touch": True, "is_mobile": True},
}

# Strokes, in fractions of the pad's width and height.
SEVEN = [(0.36, 0.2), (0.64, 0.2), (0.46, 0.8)]
ONE = [(0.51, 0.2), (0.49, 0.8)]
ZERO = [(0.5 - 0.13 * np.sin(angle), 0.5 - 0.3 * np.cos(angle)) for angle in np.linspace(0, 6.4, 16)]


def encode_upload(image, name="sheet.png", **options):
    """Return `image` as a file for choose_files. The extension of `name` selects the format."""
    (file := io.BytesIO()).name = name
    image.save(file, **options)
    return {"name": name, "mimeType": "application/octet-stream", "buffer": file.getvalue()}


def find_browser(playwright):
    """Return the path of $DIGITLAB_BROWSER, a browser on PATH, or Playwright's own, or else None."""
    candidates = (os.environ.get("DIGITLAB_BROWSER"), *BROWSER_NAMES, playwright.chromium.executable_path)
    return next(filter(None, (shutil.which(name) for name in candidates if name)), None)


class PageDriver:
    """`tab("#id")` is a locator. `errors` and `requests` record console errors and network requests."""

    def __init__(self, browser, device="mouse", **options):
        self.has_touch = device == "touch"
        self.context = browser.new_context(**DEVICES[device] | options)
        self.page = self.context.new_page()
        self.devtools = self.context.new_cdp_session(self.page)
        self.errors, self.requests = [], []
        self.page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        self.page.on("pageerror", lambda error: self.errors.append(error.stack))
        self.page.on("request", lambda request: self.requests.append(request))

    def __call__(self, selector):
        return self.page.locator(selector)

    def click_element(self, selector):
        self(selector).tap() if self.has_touch else self(selector).click()

    def open_view(self, view):
        self.click_element(f"nav [data-view={view}]")

    def wait_until(self, condition):
        """Playwright dispatches events only during its own calls."""
        return wait_until(lambda: self.page.wait_for_timeout(1) or condition())

    @contextmanager
    def hold_requests(self, url_pattern):
        """Delay matching requests until the block ends, then send them in the order of the yielded list."""
        held_routes = []
        self.page.route(url_pattern, lambda route: held_routes.append(route))
        yield held_routes
        while held_routes:
            held_routes.pop(0).continue_()
        self.page.unroute(url_pattern)

    def choose_files(self, button, *files):
        with self.page.expect_file_chooser() as chooser:
            self.click_element(button)
        chooser.value.set_files(files)

    def download_file(self, selector):
        with self.page.expect_download() as download:
            self.click_element(selector)
        return Path(download.value.path()).read_bytes()

    def draw_stroke(self, stroke, pad="#pad", release=True, steps=3, on_step=lambda: None):
        if pad == "#pad":  # The layout is stable once the model list or the offline banner appears.
            self("#model option, #offline:visible").first.wait_for(state="attached")
        self(pad).scroll_into_view_if_needed()
        box = self(pad).bounding_box()
        corners = np.array(stroke) * [box["width"], box["height"]] + [box["x"], box["y"]]
        self._send_pointer_event("down", *corners[0])
        for start, end in pairwise(corners):
            for point in np.linspace(start, end, steps + 1)[1:]:
                self._send_pointer_event("move", *point)
                on_step()
        if release:
            self.end_stroke()

    def pinch_element(self, selector, start, end):
        """Move two touch points from `start` to `end` pixels on either side of the center."""
        box = self(selector).bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        for step, offset in enumerate(np.linspace(start, end, 6)):
            touch_points = [{"x": x + side * offset, "y": y, "id": side + 1} for side in (-1, 1)]
            event_type = "touchMove" if step else "touchStart"
            self.devtools.send("Input.dispatchTouchEvent", {"type": event_type, "touchPoints": touch_points})
        self.end_stroke()

    def end_stroke(self):
        self._send_pointer_event("up")

    def _send_pointer_event(self, action, x=None, y=None):
        if self.has_touch:
            event_type = {"down": "touchStart", "move": "touchMove", "up": "touchEnd"}[action]
            points = [] if action == "up" else [{"x": x, "y": y}]
            self.devtools.send("Input.dispatchTouchEvent", {"type": event_type, "touchPoints": points})
            return
        if action != "up":
            self.page.mouse.move(x, y)
        if action != "move":
            getattr(self.page.mouse, action)()
