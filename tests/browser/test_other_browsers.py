"""The main paths in Firefox, and in WebKit, which is what an iPhone runs. Both are driven through WebDriver."""

import os
import shutil
import subprocess
from contextlib import ExitStack, suppress
from itertools import pairwise

import numpy as np
import psutil
import pytest
from selenium import webdriver
from selenium.common import WebDriverException
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

from ..model.reading.writing import MARKS, mark_sheet
from .page_driver import SEVEN

pytestmark = pytest.mark.long

INSTRUMENTATION_SCRIPT = """
window.errors = [];
addEventListener("error", ({ message }) => errors.push(message));
addEventListener("unhandledrejection", ({ reason }) => errors.push(String(reason)));
// Capture downloads as text, without a save dialog.
const createUrl = URL.createObjectURL;
URL.createObjectURL = (blob) => (blob.text().then((text) => (window.saved = text)), createUrl(blob));
HTMLAnchorElement.prototype.click = () => {};
"""


def find_program(*names):
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip(f"{names[0]} is not installed.")
    return path


def start_firefox(_stack):
    options = webdriver.FirefoxOptions()
    options.binary_location = find_program("firefox-esr", "firefox")
    options.add_argument("-headless")
    return webdriver.Firefox(options, webdriver.FirefoxService(find_program("geckodriver")))


def start_webkit(stack):
    """WebKitGTK has no headless mode, so it runs in a virtual X display."""
    driver, xvfb = (
        find_program("WebKitWebDriver"),
        [find_program("Xvfb"), "-displayfd", "1", "-screen", "0", "1400x1000x24"],
    )
    display = stack.enter_context(subprocess.Popen(xvfb, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True))
    stack.callback(display.terminate)
    environment = os.environ | {
        "DISPLAY": f":{display.stdout.readline().strip()}",
        "WEBKIT_DISABLE_COMPOSITING_MODE": "1",
    }
    return webdriver.WebKitGTK(service=webdriver.WebKitGTKService(driver, env=environment))


class WebDriverTab:
    def __init__(self, driver):
        self.driver = driver

    def open_url(self, url):
        if self.driver.current_url.startswith("http"):
            self.driver.execute_script("sessionStorage.clear()")
        self.driver.get("about:blank")
        self.driver.get(url)
        self.instrument_page()

    def instrument_page(self):
        self.driver.execute_script(INSTRUMENTATION_SCRIPT)

    def wait_until(self, condition):
        return WebDriverWait(self.driver, 60, 0.05, [WebDriverException]).until(lambda _: condition())

    def find_element(self, selector):
        return self.driver.find_element("css selector", selector)

    def wait_for_text(self, selector, text):
        self.wait_until(lambda: text in self.find_element(selector).text)

    def click_element(self, selector):
        """Retry while WebDriver rejects the click because the element is hidden, covered or stale."""
        self.wait_until(
            lambda: (
                (element := self.find_element(selector)).is_displayed() and element.is_enabled() and not element.click()
            )
        )

    def draw_stroke(self, stroke, pad="#pad"):
        left, top, width, height = self.driver.execute_script(
            "const box = arguments[0].getBoundingClientRect(); return [box.x, box.y, box.width, box.height]",
            self.find_element(pad),
        )
        corners, actions = np.array(stroke) * [width, height] + [left, top], ActionBuilder(self.driver, duration=10)
        actions.pointer_action.move_to_location(*corners[0]).pointer_down()
        for point in (point for ends in pairwise(corners) for point in np.linspace(*ends, 4)):
            actions.pointer_action.move_to_location(*point)
        actions.pointer_action.pointer_up()
        actions.perform()

    def download_file(self, selector):
        self.driver.execute_script("window.saved = null")
        self.click_element(selector)
        return self.wait_until(lambda: self.driver.execute_script("return window.saved"))


@pytest.fixture(scope="module", params=[start_firefox, start_webkit], ids=["firefox", "webkit"])
def driver(request):
    with ExitStack() as stack, request.param(stack) as started:
        started.set_window_size(1366, 900)
        yield started
        child_processes = psutil.Process(started.service.process.pid).children(recursive=True)
    for process in child_processes:  # WebKit's child processes outlive the browser.
        with suppress(psutil.NoSuchProcess):
            process.kill()


@pytest.fixture
def tab(driver):
    yield WebDriverTab(driver)
    problems = [element.text for element in driver.find_elements("css selector", ".problem") if element.is_displayed()]
    assert (driver.execute_script("return errors"), problems) == ([], [])
    assert driver.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def test_drawing_and_inspecting(tab, server):
    tab.open_url(f"{server.url}/#draw?model=nielsen&lesson=one-step")
    tab.wait_for_text("#lesson", "One step")
    tab.draw_stroke(SEVEN)
    tab.wait_for_text("#answer", "7")
    tab.click_element("#look-inside")
    tab.wait_for_text(".units.output .bright", "7")
    tab.click_element("#steps-tab")
    tab.wait_for_text("#resized-pair", "Prepared")
    tab.click_element("#backprop-tab")
    tab.click_element("label:has([value=gradient])")
    tab.wait_for_text("#backprop-unit", "∂C/∂b")


def test_image_becomes_a_table_that_persists_across_a_reload(tab, server, tmp_path):
    mark_sheet().save(image_path := tmp_path / "sheet.png")
    tab.open_url(f"{server.url}/#draw?model=best")
    tab.wait_for_text("#model", "best")
    tab.find_element("#picture-file").send_keys(str(image_path))
    tab.click_element("#drop-words")
    tab.click_element(cell := "[aria-label='Row 1, column 1']")
    tab.find_element(cell).send_keys("99", Keys.ENTER)
    tab.driver.refresh()
    tab.instrument_page()
    tab.wait_until(lambda: tab.find_element(cell).get_attribute("value") == "99")
    rows = [row.split(",") for row in tab.download_file("#save-table").lstrip("\ufeff").split()]
    assert rows == [["99", *MARKS[0][1:]], *MARKS[1:]]
    assert "JFIF" in tab.download_file("#save-picture")


def test_training(tab, server):
    tab.open_url(f"{server.url}/#train?preset=ng&max_evaluations=30&vary=l2&values=0+10")
    tab.wait_for_text("#parameters", "10,285")
    tab.click_element("#start")
    tab.wait_until(lambda: len(tab.driver.find_elements("css selector", "#final-cost-chart svg svg circle")) == 4)
    tab.wait_for_text("#run-status", "Finished")


def test_joining_a_class_and_writing_for_it(tab, start_server):
    server = start_server(require_token=True)
    server.client.patch("/api/class", json={"round_is_open": True})
    tab.open_url(server.links["class"])
    tab.wait_until(lambda: not tab.find_element("#joining [name=name]").send_keys("Ada", Keys.ENTER))
    tab.click_element("#notice a")
    tab.instrument_page()
    tab.wait_for_text("#round-prompt", "digit 0")
    tab.draw_stroke(SEVEN, "#round-pad")
    tab.click_element("#end-round")
    tab.wait_for_text("#on-class", "1 digit")
    assert tab.download_file("#board-file").splitlines()[1].endswith(",1")
