"""The built site, in a real browser."""

import os
import re
import shutil
import threading
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

import build

SITE = build.ROOT / "_build" / "html"
PAGES = re.findall(r"(?:root|file): (\S+)", (build.ROOT / "_toc.yml").read_text())
BROWSERS = ("chromium", "chromium-browser", "google-chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]

VISIBLE_PROSE = """() => {
  const article = document.querySelector('article').cloneNode(true);
  article.querySelectorAll('pre, code, mjx-container, script, style').forEach(e => e.remove());
  return article.textContent;
}"""
CLIPPED_FORMULAS = """() => [...document.querySelectorAll('article .math')]
  .filter(box => box.querySelector('mjx-math').offsetWidth > box.clientWidth + 2)
  .map(box => box.textContent)"""


def unavailable(reason):
    (pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip)(reason)


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def address():
    if not (SITE / "index.html").exists():
        unavailable("the site is not built: run make book")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=SITE)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    executable = next(filter(None, map(shutil.which, BROWSERS)), None)
    if executable is None:
        unavailable(f"no browser on PATH: install one of {', '.join(BROWSERS)}")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=QUIET)


@pytest.fixture
def page(address, browser):
    """A page on which an error, a failed request or one that leaves the site fails the test."""
    page, faults = browser.new_page(base_url=address, viewport={"width": 1280, "height": 900}), []

    def refuse(route):
        faults.append(f"left the site: {route.request.url}")
        route.abort()

    page.route(lambda url: not url.startswith(address), refuse)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("response", lambda response: response.status >= 400 and faults.append(response.url))
    yield page
    page.close()
    assert faults == []


@cache
def anchors(file):
    return set(re.findall(r'id="([^"]+)"', file.read_text("utf-8")))


def is_broken(link):
    parts = urlsplit(link)
    file = SITE / unquote(parts.path).lstrip("/")
    return not file.is_file() or bool(
        parts.fragment and unquote(parts.fragment) not in anchors(file)
    )


@pytest.mark.parametrize("name", PAGES)
def test_page(page, address, name):
    page.goto(f"{name}.html")
    page.evaluate("window.MathJax?.startup?.promise")

    assert (
        page.locator("mjx-merror, mjx-mtext[style*='red'], .math:not(:has(mjx-container))").count()
        == 0
    )
    assert not re.findall(
        r".{0,30}(?:\\[a-zA-Z(\[]|\$|:::|\*\*[^*\n]+\*\*|`|\]\().{0,30}",
        page.evaluate(VISIBLE_PROSE),
    )
    assert page.evaluate(CLIPPED_FORMULAS) == []

    images = page.eval_on_selector_all(
        "article img", "all => all.map(e => [e.alt, e.naturalWidth])"
    )
    assert all(width > 0 and len(alt.split()) > 3 for alt, width in images)
    links = set(page.eval_on_selector_all("a[href]", "all => all.map(e => e.href)"))
    assert not [link for link in links if link.startswith(address) and is_broken(link)]

    loaded = page.evaluate("performance.getEntries().map(e => [e.name, e.decodedBodySize ?? 0])")
    assert sum(size for url, size in loaded if "mathjax" not in url.lower()) < 3e6

    for slider in page.locator(".slider").all():
        for control in slider.locator("input").all():
            control.press("Home")
            before = slider.locator("img:visible").get_attribute("alt")
            control.press("ArrowRight")
            after = slider.locator("img:visible").get_attribute("alt")
            assert after != before
            assert f"= {control.get_attribute('aria-valuetext')}" in after

    page.set_viewport_size({"width": 360, "height": 740})
    page.wait_for_function("document.documentElement.scrollWidth <= 360", timeout=5000)
    page.evaluate("new Promise(requestAnimationFrame)")  # the resize event comes before a frame
    assert page.evaluate(CLIPPED_FORMULAS) == []


@pytest.mark.parametrize("path", build.chapters(build.ROOT), ids=lambda path: path.stem)
def test_statements_are_boxed_and_solutions_folded(page, path):
    source = path.read_text("utf-8")
    page.goto(path.relative_to(build.ROOT).with_suffix(".html").as_posix())
    for selector, mark in [
        ("div.proof:not(#proof), div.note", "<blockquote>"),
        ("div.proof#proof", "**Proof.**"),
        ("div.exercise", "### Exercise "),
        ("div.solution.toggle-hidden:has(.cell)", "#### Solution"),
    ]:
        expect(page.locator(selector)).to_have_count(source.count(mark))


def test_the_front_page_has_a_slider(page):
    page.goto("index.html")
    expect(page.locator(".slider input").first).to_be_visible()


def test_the_menu_opens_on_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto("book/intro.html")
    link = page.locator("a.reference.internal", has_text="2. Kernel PCA")
    expect(link).not_to_be_in_viewport()
    page.locator(".primary-toggle:visible").first.click()
    expect(link).to_be_in_viewport()


def test_search(page):
    page.goto("search.html?q=effective+dimension")
    expect(page.locator("#search-results a[href*='theory/theorem']").first).to_be_visible()
