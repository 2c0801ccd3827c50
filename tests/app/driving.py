"""Starts the app and uses it as a person would, by the labels on the page."""

import os
import subprocess
import sys
from contextlib import contextmanager


@contextmanager
def running_app(folder):
    """Yields the process and its address. Its temporary files go to `folder`."""
    command = [sys.executable, "-m", "agreekit", "app", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | {"TMPDIR": str(folder)}) as app:
        try:
            yield app, app.stdout.readline().strip()
        finally:
            app.terminate()


class User:
    def __init__(self, browser, address):
        self.page = browser.new_page(viewport={"width": 1280, "height": 800})
        self.requests, self.trouble = [], []
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("console", lambda line: line.type == "error" and self.trouble.append(line.text))
        self.page.on("pageerror", lambda error: self.trouble.append(str(error)))
        self.page.goto(address)
        self.wait()

    def wait(self):
        self.page.wait_for_selector("#view:not(.outdated):not(:has(.working)) .screen", state="attached")

    def upload(self, *files):
        self.click("Files")
        self.page.set_input_files("#upload", files)
        self.page.wait_for_selector("#screen-reading", state="attached")
        self.wait()

    def click(self, label, exact=True):
        self.page.get_by_role("button", name=label, exact=exact).first.click()
        self.wait()

    def choose(self, label, value):
        self.page.get_by_label(label, exact=True).first.select_option(value)
        self.wait()

    def type(self, label, text):
        field = self.page.get_by_label(label, exact=True).first
        field.fill(text)
        field.press("Enter")
        self.wait()

    def download(self, label, folder):
        with self.page.expect_download() as started:
            self.click(label)
        started.value.save_as(path := folder / started.value.suggested_filename)
        return path

    def text(self, selector="#view"):
        return self.page.inner_text(selector)
