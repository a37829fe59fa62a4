"""`roomfix view` in a process of its own, and a real headless Chromium that uses it as a person would."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from importlib.util import find_spec

import pytest

PATIENCE_MS = 40_000
"""Only a failing test waits this long."""
OFFLINE = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
"""The browser reaches nothing but this computer, not even for its own updates."""
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 760}, "is_mobile": True, "has_touch": True}


@contextmanager
def viewing(*arguments):
    """Gives the address that the command prints. It must end quietly."""
    command = [sys.executable, "-m", "roomfix", "view", "--port=0", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            first = process.stdout.readline()
            assert first.startswith("Open http://"), process.stderr.read()
            yield first.split()[1]
        finally:
            process.send_signal(signal.SIGTERM)
            complaints = process.communicate()[1]
    assert "Traceback" not in complaints, complaints


@contextmanager
def chromium():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not (program and find_spec("playwright")):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("the web page was not tested: that needs playwright, and chromium on the PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", *OFFLINE])


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def open_tab(browser):
    """Opens an address. No tab may throw, or ask another server for anything."""
    tabs = []

    def opened(address, device=DESKTOP):
        tabs.append(Tab(browser, address, device))
        return tabs[-1]

    yield opened
    for tab in tabs:
        tab.page.context.close()
    assert [fault for tab in tabs for fault in tab.faults] == []


class Tab:
    def __init__(self, browser, address, device=DESKTOP):
        self.page = page = browser.new_context(**device).new_page()
        self.panel, self.notice, self.faults = page.locator("#panel"), page.locator("#notice"), []
        self.requests, own = [], "/".join(address.split("/")[:3])
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("request", lambda request: self.requests.append(request.url))
        page.on("request", lambda request: own in request.url or self.faults.append(request.url))
        page.goto(address)
        page.locator("nav a[aria-current]").wait_for()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def shows(self, text):
        """Waits until the panel has the text, or a match of the pattern."""
        self.panel.get_by_text(text).first.wait_for()

    def fact(self, name):
        return self.panel.locator(f"dt:text-is('{name}') + dd").inner_text()

    def drawn(self):
        self.page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def pixel(self, x, y):
        """Where a point of the map is in the window."""
        self.drawn()
        script = "(point) => import('./main.js').then(({ map }) => map.pixelOf(point))"
        found, box = self.page.evaluate(script, {"x": x, "y": y}), self.page.locator("#map").bounding_box()
        return box["x"] + found["column"], box["y"] + found["row"]

    def tap(self, x, y):
        self.page.mouse.click(*self.pixel(x, y))

    def drag(self, start, end):
        start, end, mouse = self.pixel(*start), self.pixel(*end), self.page.mouse
        mouse.move(*start)
        mouse.down()
        mouse.move(*end, steps=3)
        mouse.up()

    def name(self, text):
        self.page.get_by_label("Room name").fill(text)
        self.page.keyboard.press("Enter")

    def labels(self):
        """The box of each label that is shown, by its text."""
        self.drawn()
        return {
            label.text_content(): label.bounding_box() for label in self.page.locator(".label:visible").all()
        }
