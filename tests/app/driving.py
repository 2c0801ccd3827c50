"""Uses the app as a person would, by the labels on the page: in a browser, or far more quickly without one."""

import asyncio
import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import lxml.html

from agreekit.app.frame import view
from agreekit.app.tab import Tab

CASES = Path(__file__).parents[1] / "cases"


@contextmanager
def running_app(folder, kept_seconds=None):
    """Yields the process and its address. Its temporary files go to `folder`."""
    start = ["-m", "agreekit"]
    if kept_seconds is not None:
        start = [
            "-c",
            f"from agreekit import cli; from agreekit._util import limits; limits.KEPT_SECONDS = {kept_seconds}; "
            "cli.main()",
        ]
    command = [sys.executable, *start, "app", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | {"TMPDIR": str(folder)}) as app:
        try:
            yield app, app.stdout.readline().strip()
        finally:
            app.terminate()


class User:
    def __init__(self, browser, address, width=1280):
        self.page = browser.new_page(viewport={"width": width, "height": 800})
        self.requests, self.trouble = [], []
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("console", lambda line: line.type == "error" and self.trouble.append(line.text))
        self.page.on("pageerror", lambda error: self.trouble.append(str(error)))
        self.page.goto(address)
        self.wait()

    def wait(self, page=""):
        ready = "#view:not(.outdated):not(:has(.working))"
        self.page.wait_for_selector(f"{ready} {f'#page-{page}' if page else '.page'}", state="attached", timeout=60_000)

    def upload(self, *files):
        self.page.set_input_files("#upload-folder" if Path(files[0]).is_dir() else "#upload", files)
        self.wait()

    def go(self, label):
        link = self.page.get_by_role("link", name=label, exact=True)
        link.click()
        self.wait(link.get_attribute("href")[1:])

    def click(self, label, exact=True):
        self.page.get_by_role("button", name=label, exact=exact).first.click()
        self.wait()

    def unfold(self, title):
        self.page.locator("summary", has_text=title).first.click()

    def field(self, label):
        return self.page.get_by_label(label, exact=True).first

    def choose(self, label, start):
        offers = self.field(label).locator("option").all_text_contents()
        self.field(label).select_option(label=next(text for text in offers if text.startswith(start)))
        self.wait()

    def chosen(self, label):
        return self.field(label).locator("option:checked").text_content()

    def tick(self, group, name):
        self.page.get_by_role("group", name=group).get_by_label(name, exact=True).first.click()
        self.wait()

    def type(self, label, text):
        self.field(label).fill(text)
        self.field(label).press("Enter")
        self.wait()

    def download(self, label, folder):
        with self.page.expect_download(timeout=60_000) as started:
            self.click(label)
        started.value.save_as(path := folder / started.value.suggested_filename)
        return path

    def text(self, selector="#view"):
        return self.page.text_content(selector)


class Visitor:
    """The same, on the HTML that the server would send."""

    def __init__(self, folder):
        self.loop, self.tab = asyncio.new_event_loop(), Tab(folder)
        self.act()

    def act(self, then=lambda: None, **action):
        async def act():
            self.tab.act({"turn": 1, **action})
            then()
            while True:
                await self.tab.changed.wait()
                self.tab.changed.clear()
                html = view(self.tab)
                if not self.tab.work.awaited and all(task.future.done() for _, task in self.tab.downloads.values()):
                    return html

        self.html = lxml.html.fromstring(f"<div>{self.loop.run_until_complete(act())}</div>")

    def upload(self, *paths):
        files = [(one, path.parent) for path in map(Path, paths) for one in [path, *path.rglob("*")] if one.is_file()]
        with ExitStack() as stack:
            named = [(one.relative_to(top).as_posix(), stack.enter_context(one.open("rb"))) for one, top in files]
            self.act(lambda: self.tab.add_files(self.tab.uploads.received(named)))

    def go(self, page):
        self.act(page=page)

    def buttons(self, path="//button"):
        return {one.get("aria-label", one.text): one.get("id") for one in reversed(self.html.xpath(path))}

    def click(self, start):
        buttons = self.buttons()
        self.act(id=buttons.get(start) or next(id for label, id in buttons.items() if label.startswith(start)))

    def field(self, label):
        path = "//*[@aria-label=$label or @id=//label[.=$label]/@for] | //label[normalize-space()=$label]/input"
        return self.html.xpath(path, label=label)[0]

    def offers(self, label):
        return {one.text: one.get("value") for one in self.field(label)}

    def choose(self, label, start):
        value = next(value for text, value in self.offers(label).items() if text.startswith(start))
        self.act(id=self.field(label).get("id"), value=value)

    def chosen(self, label):
        return self.field(label).xpath("option[@selected]")[0].text

    def ticks(self, group):
        labels = self.html.xpath("(//fieldset[starts-with(legend, $group)])[1]//label", group=group)
        return {label.text_content().strip(): label[0] for label in labels}

    def ticked(self, group):
        return [name for name, box in self.ticks(group).items() if box.checked]

    def tick(self, group, name=None):
        box = self.field(group) if name is None else self.ticks(group)[name]
        self.act(id=box.get("id"), value=not box.checked)

    def type(self, label, text):
        self.act(id=self.field(label).get("id"), value=text)

    def download(self, label, folder):
        self.click(label)
        ((key, name),) = self.tab.ready_downloads().items()
        (folder / name).write_bytes(self.tab.take_download(key))
        return folder / name

    def text(self, path="/*"):
        return " ".join(" ".join(one.text_content() for one in self.html.xpath(path)).split())
