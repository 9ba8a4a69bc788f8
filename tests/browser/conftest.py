"""Every test also fails on a console error, a request to another origin, or a page wider than the viewport."""

import re

import pytest
from playwright.sync_api import expect, sync_playwright

from .page_driver import DEVICES, PageDriver, find_browser

expect.set_options(timeout=180_000)  # Training runs at low priority, and is slow under load.


# Playwright keeps an event loop running in this thread, so it must stop before other test modules run.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        if not (path := find_browser(playwright)):
            pytest.skip("No browser found. Install Chromium, or set DIGITLAB_BROWSER to its path.")
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def open_page(browser, server, start_server):  # With `start_server`, the pages close before any server stops.
    """open_page("#train", "touch") opens the page. `expected_error` is a substring of the console errors to allow."""
    opened_tabs = []

    def open_tab(view="", device="mouse", url=f"{server.url}/", expected_error=None, **options):
        tab = PageDriver(browser, device, **options)
        opened_tabs.append((tab, re.match("http://[^/]+/", url)[0], expected_error))
        tab.page.goto(url + view)
        return tab

    yield open_tab
    for tab, origin, expected_error in opened_tabs:
        width = tab.page.evaluate("document.documentElement.scrollWidth")
        viewport = tab.page.viewport_size
        tab.context.close()
        assert [error for error in tab.errors if not (expected_error and expected_error in error)] == []
        assert [request.url for request in tab.requests if not request.url.startswith((origin, "data:"))] == []
        assert width <= viewport["width"]


@pytest.fixture(params=DEVICES)
def device(request):
    return request.param


@pytest.fixture(scope="session")
def finished_job(server):
    """A finished job of the shared server."""
    return server.train(preset="ng", max_evaluations=40, name="a short run")
