"""Makes docs/app.png from the bundled reader study. It needs the dev extra and Chromium."""

import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

DOCS = Path(__file__).resolve().parent
sys.path.insert(0, str(DOCS.parent / "tests" / "app"))
from driving import User, running_app  # noqa: E402

with tempfile.TemporaryDirectory() as folder, running_app(folder) as (_, address), sync_playwright() as playwright:
    flags = ["--disable-quic", "--disable-background-networking"]
    user = User(playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags), address)
    user.click("A reader study with three variables")
    user.choose("Scale of grade", "Ordered")
    user.go("Table")
    user.page.mouse.move(0, 0)
    user.page.screenshot(path=DOCS / "app.png")
