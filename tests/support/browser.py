import shutil

import pytest

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# Without a GPU, the dashboard's spinners take a whole core.
STILL = """
const still = new CSSStyleSheet()
still.replaceSync("* { animation: none !important; transition: none !important }")
document.adoptedStyleSheets = [still]
"""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if path is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture
def page(browser):
    """Fails the test if a script fails or if anything is asked of another machine."""
    page, faults = browser.new_page(viewport={"width": 1400, "height": 1000}), []
    page.set_default_timeout(90_000)
    page.add_init_script(STILL)
    page.on("pageerror", faults.append)
    local = ("http://127.0.0.1:", "data:", "blob:")
    page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def show(page):
    """Opens HTML, and checks that each of its pictures can be seen."""

    def show(html):
        page.set_content(html)
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        return page

    return show
