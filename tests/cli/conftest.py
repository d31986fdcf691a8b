import shutil
import sys
from pathlib import Path

import pytest


@pytest.fixture
def toy(folder):
    """Put `page_compiler` in the working folder, and import it from there."""
    shutil.copy(Path(__file__).with_name("page_compiler.py"), folder / "toy.py")
    sys.path.insert(0, str(folder))
    return __import__("toy")


@pytest.fixture
def write_page(cli, toy):
    """Run `opt --html p.html` on source text for the toy compiler, or on its ops."""

    def write(program, options="", *more):
        if isinstance(program, str):
            Path("p.txt").write_text(program)
            return cli(f"opt p.txt --reader toy:read --html p.html {options}", *more)
        Path("p.txt").touch()
        toy.given = lambda text: program
        return cli(f"opt p.txt --reader toy:given --html p.html {options}", *more)

    return write


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("no chromium is on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        yield playwright.chromium.launch(executable_path=chromium, args=offline)


@pytest.fixture(scope="module")
def tab(browser):
    page = browser.new_page()
    page.set_default_timeout(20_000)
    return page


@pytest.fixture
def browse(tab, folder):
    """Open p.html. Afterwards, check that no script failed and nothing else was asked for."""
    problems = []
    listeners = {
        "pageerror": lambda error: problems.append(error.stack),
        "console": lambda message: problems.append(message.text),
        "request": lambda request: "/p.html" in request.url or problems.append(request.url),
    }

    def open_page(fragment="", width=1280):
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto("about:blank")
        tab.goto((folder / "p.html").as_uri() + fragment)
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert problems == []
