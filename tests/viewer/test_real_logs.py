"""A user's work from the bill to the byte, on real sessions that are kept outside the project."""

import json
import re
import tarfile

import pytest
from playwright.sync_api import expect

from agent_footprint.phrases import dollars
from tests.analysis.test_shared_logs import SESSIONS
from tests.support.browser import assert_accessible, card, cells, link, open_tab, opened, tile, viewing
from tests.support.invoke import footprint

pytestmark = [
    pytest.mark.skipif(not SESSIONS.is_file(), reason="the outside logs are absent"),
    pytest.mark.timeout(900),
]


def test_from_the_bill_to_the_byte(browser, tmp_path):
    with tarfile.open(SESSIONS) as archive:
        archive.extractall(tmp_path, filter="data")

    def printed(command, *options):
        return json.loads(footprint(command, tmp_path, "--json", *options).stdout)

    everything = printed("report", "--by", "conversation")
    name = everything["groups"][0]["conversation"]
    costliest = printed("report", "--conversation", name)
    with viewing(tmp_path) as url, opened(browser, url) as page:
        expect(tile(page, "Cost")).to_have_text(dollars(everything["totals"]["cost_usd"]))
        expect(page.locator(".entry.all")).to_have_text(f"All conversations{everything['conversations']}")
        expect(page.locator(".entry.child").first).to_contain_text("sub-agent")
        assert_accessible(page)
        link(page, "By project").click()
        expect(page.locator(".list-rows h2").first).to_contain_text("git-sync")

        page.locator(".list-rows .entry").first.click()
        expect(tile(page, "Cost")).to_have_text(dollars(costliest["totals"]["cost_usd"]))
        expect(page.locator(".token-map strong")).to_contain_text(f"{costliest['totals']['estimated_input_tokens']:,}")
        assert_accessible(page)

        finding = next(each for each in costliest["findings"] if re.search(r"\(\d+ calls\)", each["message"]))
        if (more := page.get_by_role("button", name=re.compile(r"Show all \d+ findings"))).count():
            more.first.click()
        link(page.locator(".findings"), finding["message"].replace("`", "")).click()
        count = int(re.search(r"\((\d+) calls\)", finding["message"])[1])
        expect(page.locator(".table-head")).to_contain_text(f"{count} rows")
        cells(page, "First in request").first.get_by_role("link").click()
        expect(page.locator(".edits .part").last).to_be_visible()
        page.get_by_label("Search this context").fill("GO TEST")
        page.get_by_role("link", name="Follow the latest").click()
        expect(page.locator(".parts mark").first).to_have_text("go test")
        assert_accessible(page)

        link(page, name).click()
        open_tab(page, "What if")
        link(page, "Cap outputs at 2,000").click()
        saved = printed("whatif", "--conversation", name, "--cap-output", "2000")["saved_usd"]
        expect(page.locator(".verdict")).to_contain_text(f"It saves {dollars(saved)}")
        link(page, "All conversations").click()
        expect(page.locator(".table-head")).to_contain_text("rows")
        expect(card(page, "Before and after")).to_contain_text(dollars(everything["totals"]["cost_usd"]))
        assert_accessible(page)

        open_tab(page, "Instructions")
        expect(cells(page, "Kind").first).to_have_text(everything["instructions"][0]["kind"])
        assert_accessible(page)
