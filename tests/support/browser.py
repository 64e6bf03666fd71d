"""The page in a real Chromium, and a viewer for it to open."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from agent_footprint.analysis.query import no_progress, query_of
from agent_footprint.viewer.analyst import Analyst
from agent_footprint.viewer.server import Viewer

ROOT = Path(__file__).parents[2]
AXE = ROOT / "frontend" / "node_modules" / "axe-core" / "axe.min.js"
SESSION = ROOT / "captures" / "codex-session.flow.zst"
PATIENCE_MS = 90_000  # for a slow and busy machine; nothing waits this long when all is well
DESKTOP, PHONE = {"width": 1360, "height": 900}, {"width": 390, "height": 844}


def _skip_outside_ci(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        system = (path for name in ("chromium", "chromium-browser", "google-chrome") if (path := shutil.which(name)))
        program = next(system, playwright.chromium.executable_path)
        if not Path(program).exists():
            _skip_outside_ci("no Chromium: run scripts/install-browser.sh")
        expect.set_options(timeout=PATIENCE_MS)
        yield playwright.chromium.launch(executable_path=program)


@contextmanager
def opened(browser, url, *, scheme="light", viewport=DESKTOP):
    """Fails on a console error, a dialog, or a request for anything but the page's own address."""
    troubles, own = [], url.partition("#")[0]
    with browser.new_context(color_scheme=scheme, viewport=viewport) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("console", lambda message: message.type in ("error", "warning") and troubles.append(message.text))
        page.on("pageerror", troubles.append)
        page.on("dialog", troubles.append)
        page.on("request", lambda request: request.url.startswith(own) or troubles.append(request.url))
        page.goto(url)
        yield page
        seen = list(troubles)
    assert seen == []


@contextmanager
def viewing(*paths):
    """The URL of a viewer in this process."""
    analyst = Analyst(query_of(paths), paths)
    analyst.prepare(no_progress)
    with Viewer() as viewer:
        viewer.answer_with(analyst)
        yield viewer.url


def assert_accessible(page):
    """Dark on a phone and light on a desktop: no serious violation by axe-core, and nothing wider than the window."""
    if not AXE.exists():
        _skip_outside_ci("no axe-core: run npm ci --prefix frontend")
    expect(page.locator(".loading, .part-coming")).to_have_count(0)
    page.evaluate(AXE.read_text())
    for theme, viewport in (("dark", PHONE), ("light", DESKTOP)):
        page.emulate_media(color_scheme=theme)
        page.set_viewport_size(viewport)
        expect(page.locator("html")).to_have_attribute("data-theme", theme)
        page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")
        violations = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
        serious = [each for each in violations if each["impact"] in ("serious", "critical")]
        assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == [], (theme, viewport)


def link(scope, name):
    return scope.get_by_role("link", name=name).first


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def tile(page, label):
    return page.locator(".tile", has=page.get_by_role("heading", name=label, exact=True)).locator("strong")


def open_tab(page, name):
    page.get_by_role("navigation", name="Views").get_by_role("link", name=name).click()
    expect(page.locator(".tabs [aria-current]")).to_have_text(name)


def cells(page, heading):
    """The locator of a column's cells, in the rows that are in the document."""
    expect(page.locator(".table th", has_text=heading).first).to_be_attached()
    position = page.locator(".table th").all_text_contents().index(heading) + 1
    return page.locator(f".table tbody td:nth-child({position})")
