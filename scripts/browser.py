"""Drives the leaderboard in headless Chromium, for its tests and its timings."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import Browser, Page, sync_playwright

# The shell is the same engine without a browser's own windows, and needs a quarter less time.
_PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser")
CHROMIUM = next(filter(None, map(shutil.which, _PROGRAMS)), None)
PATIENCE_S = 120
_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
# A page writes its address last, so a matching address means that all of it has been sent.
_DRAWN = """([path, choices]) => {
    const query = new URLSearchParams(location.search);
    const all = s => [...document.querySelectorAll(s)];
    return all('[data-testid=stException]').length || location.pathname == path
        && Object.entries(choices).every(([name, value]) => query.get(name) == value)
        && (query.size || path == '/')
        && all('[data-test-script-state=notRunning]').length && all('.lb').length
        && !all('[data-stale=true], [data-testid=stSkeleton]').length
        && all('[data-testid=stPlotlyChart]').every(chart => chart.querySelector('.main-svg'));
}"""


@dataclass(frozen=True)
class Server:
    url: str
    process: subprocess.Popen


@contextmanager
def served(workspace: Path, *options: str, code: Path | None = None) -> Iterator[Server]:
    """`harness serve` on a free port. `code` is a folder to import harness from instead."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen(
        [sys.executable, "-m", "harness", "serve", "--port", str(port), *options],
        env=os.environ | {"HARNESS_HOME": str(workspace)},
        cwd=code,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            announced = re.search(
                r"http://\S+", process.stdout.readline() if process.stdout else ""
            )
            if not announced:
                raise RuntimeError("harness serve ended without announcing its address.")
            yield Server(announced[0], process)
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(PATIENCE_S)
            finally:
                process.kill()


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=_OFFLINE)


class Visitor:
    """One browser tab. Every action returns once the page that it leads to is drawn."""

    def __init__(self, browser: Browser, url: str, width: int = 1280, dark: bool = False) -> None:
        self.url, self.requested = url, list[str]()
        self.page: Page = browser.new_page(
            viewport={"width": width, "height": 800}, color_scheme="dark" if dark else "light"
        )
        self.page.set_default_timeout(1000 * PATIENCE_S)
        self.page.on("request", lambda request: self.requested.append(request.url))

    def open(self, address: str = "/") -> None:
        self.page.goto(self.url + address)
        self.wait(urlsplit(address).path)

    def turn_to(self, title: str) -> None:
        self.page.get_by_test_id("stTopNavLink").filter(has_text=title).first.click()
        self.wait("/" if title == "Home" else f"/{title.lower()}")

    def choose(self, label: str, option: str, **choices: str) -> None:
        """`choices` are what the address should then say."""
        self.page.get_by_role("combobox", name=label).click()
        self.page.keyboard.type(option[:5])  # a long list draws only the options that are in view
        self.pick(option, **choices)

    def pick(self, option: str, **choices: str) -> None:
        """From the list that is open."""
        self.page.get_by_role("option", name=option, exact=True).click()
        self.wait(**choices)

    def press(self, button: str, **choices: str) -> None:
        self.page.get_by_test_id("stButtonGroup").get_by_text(button, exact=True).click()
        self.wait(**choices)

    def wait(self, path: str = "", **choices: str) -> None:
        self.page.wait_for_function(_DRAWN, arg=[path or urlsplit(self.page.url).path, choices])
        if failures := self.texts("[data-testid=stException]"):
            raise RuntimeError(failures[0])

    def texts(self, selector: str) -> list[str]:
        return self.page.locator(selector).all_inner_texts()

    @property
    def choices(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.page.url).query))
