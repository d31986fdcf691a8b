import shutil

import pytest


@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("no chromium is on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        yield playwright.chromium.launch(executable_path=chromium, args=offline)


@pytest.fixture(scope="package")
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
