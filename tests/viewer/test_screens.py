"""The viewer in a real Chromium, on the project's sample and on small made-up sessions."""

import re

import pytest
from playwright.sync_api import expect

from agent_footprint import load
from agent_footprint.analysis.watch import Watch
from agent_footprint.phrases import dollars
from tests.support.browser import PHONE, SESSION, assert_accessible, card, cells, link, open_tab, opened, tile, viewing
from tests.support.invoke import footprint
from tests.support.session_logs import FORK, claude_session, lines, text
from tests.support.synthetic import answer, ask, flow, prose, said, session, tool, user, write

MARKUP = "</script><img src=x onerror=alert(1)><b>=1+1</b>{b|x} $data \x1b[2J"
SHOWN = MARKUP.replace("\x1b", "\\x1b")


@pytest.fixture(scope="module")
def sample():
    with viewing(SESSION) as url:
        yield url


@pytest.fixture(scope="module")
def run():
    return load(SESSION)


def heading(page):
    return page.get_by_role("heading", level=1)


def test_a_jump_leads_to_its_request_and_on_to_the_call_that_caused_it(browser, sample, run):
    growth = run.requests.set_index("request_ordinal")["estimated_input_tokens"].diff()
    with opened(browser, sample) as page:
        jump = page.locator(".jumps a").first
        expect(jump).to_contain_text(f"+{growth.max():,} at request {growth.idxmax()}")
        assert_accessible(page)
        cause = jump.locator(".muted").inner_text()
        jump.click()
        expect(heading(page)).to_have_text(f"Request {growth.idxmax()}")
        expect(page.locator(".parts .text").first).to_be_visible()
        assert_accessible(page)
        link(page.locator(".edits"), cause).click()
        ordinal = re.search(r"call (\d+)", cause)[1]
        expect(page.locator(".part")).to_have_count(2)
        assert page.locator(".part .text").last.text_content() in footprint("show", SESSION, "--call", ordinal).stdout
        assert_accessible(page)


def test_a_request_has_the_parts_that_show_prints_and_they_can_be_searched(browser, sample, run):
    printed = re.findall(r"(?m)^── \d+  (.*) ─+ ~([\d,]+) tokens?$", footprint("show", SESSION, "--request", 9).stdout)
    with opened(browser, f"{sample}#/request?conversation={run.requests['conversation'][0]}&request=9") as page:
        expect(card(page, "As the model read it")).to_contain_text(f"{len(printed)} parts")
        page.get_by_role("link", name="Go to part").last.click()
        last = page.locator(".part.wanted")
        expect(last).to_be_in_viewport()
        expect(last.locator("h3")).to_have_text(printed[-1][0])
        expect(last.locator(".figure").last).to_have_text(f"~{printed[-1][1]}")

        link(page.locator(".context .chips"), "tool outputs").click()
        outputs = [label for label, _ in printed if label.startswith("tool_outputs")]
        expect(page.get_by_role("status").filter(has_text="match")).to_contain_text(f"{len(outputs)} of")
        expect(page.locator(".parts h3").first).to_have_text(outputs[0])


def test_a_search_finds_words_deep_in_a_part_and_the_part_opens_whole(browser, tmp_path):
    long = f"{prose(900)}\nthe Needle (here)\n{prose(900, 1)}"
    capture = write(tmp_path / "run.flow", session([("read", "hay"), ("read", long)]))
    with viewing(capture) as url, opened(browser, f"{url}#/request?conversation=conversation-1&request=3") as page:
        expect(page.locator(".parts .part")).to_have_count(5)
        page.keyboard.press("/")
        page.keyboard.type("needle (")
        expect(page.locator(".parts mark")).to_have_text(["Needle ("])
        page.get_by_role("button", name="more characters").click()
        expect(page.locator(".parts .text")).to_have_text([long])
        page.reload()
        expect(page.locator(".parts h3")).to_have_text(["tool_outputs read · call 2"])


def test_a_cache_break_is_shown_down_to_its_characters(browser, tmp_path):
    history = [user("go"), said("ok"), user("on")]
    flows = [
        flow(ask(history[0], instructions=f"{prose(200)} It is 09:00. Be brief."), answer(history[1])),
        flow(ask(*history, instructions=f"{prose(200)} It is 09:45. Be brief."), answer()),
    ]
    with viewing(write(tmp_path / "run.flow", flows)) as url, opened(browser, url) as page:
        expect(page.locator(".chart-key")).to_contain_text("1 cache break")
        link(page, "Open the latest request").click()
        expect(page.locator(".cache-break")).to_contain_text(f"after {len(prose(200)) + 10:,} characters")
        expect(page.locator(".cache-break :is(del, ins)")).to_have_text(["00", "45"])
        expect(page.locator(".part-row", has_text="The cache broke here").locator("h3")).to_have_text("instructions")
        assert_accessible(page)


def test_the_keyboard_alone_reaches_the_chart_the_map_and_every_row(browser, sample, run):
    with opened(browser, sample) as page:
        chart, keys = page.get_by_role("slider"), page.keyboard
        expect(page.locator(".map-rows a").first).to_be_visible()
        tab_to(page, chart)
        for key in ("Home", "ArrowRight", "ArrowRight"):
            keys.press(key)
        expect(page.locator(".readout .open")).to_have_text("Request 3")
        keys.press("Enter")
        expect(page.locator(".difference h2")).to_have_text("Since request 2")
        keys.press("]")
        expect(heading(page)).to_have_text("Request 4")
        page.go_back()
        page.go_back()

        tab_to(page, link(page.locator(".map-rows"), "tool outputs"))
        keys.press("Enter")
        expect(page.locator(".token-map strong")).to_be_focused()
        keys.press("Tab")
        expect(page.locator(".map-rows a").first).to_be_focused()


def tab_to(page, target):
    expect(target).to_be_visible()
    for _ in range(80):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    pytest.fail("Tab does not reach it")


def test_tab_goes_on_through_rows_that_were_not_yet_in_the_document(browser, tmp_path):
    capture = write(tmp_path / "run.flow", session([("find", str(number)) for number in range(44)]))
    with viewing(capture) as url, opened(browser, f"{url}#/requests") as page:
        expect(page.locator(".table-head")).to_contain_text("45 rows")
        assert cells(page, "Request").count() < 40
        cells(page, "Request").first.get_by_role("link").focus()
        for number in range(2, 46):
            expect(page.get_by_role("link", name=str(number), exact=True)).to_be_attached()
            page.keyboard.press("Tab")
        expect(page.locator(":focus")).to_have_text("45")


def test_back_zooms_out_and_a_reload_keeps_the_view_and_the_theme(browser, sample):
    with opened(browser, sample, scheme="dark") as page:
        level = page.locator(".token-map strong")
        for name in ("tool outputs", "tracker", "search_issues"):
            link(page.locator(".map-rows"), name).click()
            expect(level).to_contain_text(name)
        page.get_by_role("button", name="Light theme").click()
        page.reload()
        expect(level).to_contain_text("search_issues")
        expect(page.locator("body")).to_have_css("background-color", "rgb(246, 247, 249)")
        page.go_back()
        expect(level).to_contain_text("tracker")

        chart = page.get_by_role("slider")
        chart.drag_to(chart, source_position={"x": 300, "y": 80}, target_position={"x": 600, "y": 80})
        expect(chart).not_to_have_attribute("aria-valuemin", "1")
        page.go_back()
        expect(chart).to_have_attribute("aria-valuemin", "1")


def test_words_that_are_still_being_typed_do_not_undo_a_click_on_a_link(browser, sample):
    with opened(browser, sample) as page:
        open_tab(page, "Calls")
        expect(cells(page, "Tool").first).to_be_visible()
        # The pause in typing ends just after the click, before the browser has told of the new URL.
        page.evaluate("""() => {
            const [later, box] = [setTimeout, document.querySelector("main input")];
            let afterPause;
            window.setTimeout = (work) => { afterPause = work };
            box.value = "log";
            box.dispatchEvent(new Event("input"));
            window.setTimeout = later;
            document.querySelector("td.form-tool a").click();
            afterPause();
        }""")
        expect(page.locator(".part h2")).to_contain_text(["Definition"])


def test_a_table_sorts_and_its_filter_finds_what_is_on_the_screen(browser, sample, run):
    with opened(browser, sample) as page:
        open_tab(page, "Calls")
        expect(cells(page, "~Carried tokens")).to_have_text(figures(run.calls["carried_tokens"], descending=True))
        for descending in (True, False):
            page.get_by_role("button", name="Output bytes").click()
            expect(cells(page, "Output bytes")).to_have_text(figures(run.calls["serialized_bytes"], descending))
        assert_accessible(page)
        box = page.get_by_label("Filter the calls")
        box.fill("CI/get_log")
        expect(cells(page, "Tool")).to_have_text(["ci/get_log"] * 2)
        most = run.calls["carried_tokens"].max()
        for typed in (f"{most:,}", str(most)):
            box.fill(typed)
            expect(cells(page, "~Carried tokens")).to_have_text([f"{most:,}"])
        cells(page, "Tool").get_by_role("link").click()
        expect(page.locator(".part h2")).to_contain_text(["Definition"])
        assert_accessible(page)


def figures(column, descending):
    return [f"{value:,}" for value in sorted(column, reverse=descending)]


def test_a_finding_opens_the_rows_that_it_counts_and_its_remedy(browser, sample, run):
    with opened(browser, sample) as page:
        link(page.locator(".findings"), "Server calendar").click()
        expect(cells(page, "Calls")).to_have_text(["0"] * 12)
        remedy = run.findings.set_index("subject")["remedy"]["calendar"]
        expect(card(page, "Remedy")).to_contain_text(remedy.replace("`", ""))
        assert_accessible(page)


def test_a_change_is_priced_as_in_python_and_redraws_the_timeline(browser, sample, run):
    result = run.whatif(cap_output=500)
    with opened(browser, sample) as page:
        open_tab(page, "What if")
        page.get_by_label("Cap each output at").fill("500")
        page.keyboard.press("Enter")
        expect(page.locator(".verdict")).to_contain_text(f"{result.saved_tokens:,} fewer input tokens")
        expect(page.locator(".readout")).to_contain_text(f"~{result.requests['after_input_tokens'].iloc[-1]:,} tokens")
        expect(page.locator("path.replayed")).to_have_attribute("d", re.compile("^M"))
        assert_accessible(page)
        page.get_by_label("Leave out unused tools").fill("ci")
        page.keyboard.press("Enter")
        expect(page.locator(".notice")).to_contain_text("this matches what was called")


def test_a_small_cost_has_the_terminal_s_significant_digits(browser, tmp_path):
    capture = write(tmp_path / "run.flow", [flow(ask(user("go"), model="gpt-5-nano"), answer(usage=20))])
    cost = dollars(load(capture).requests["cost_usd"][0])
    assert cost == "$0.0000050"
    with viewing(capture) as url, opened(browser, url) as page:
        expect(tile(page, "Cost")).to_have_text(cost)
        expect(page.locator(".readout")).to_contain_text(cost)


def test_markup_stays_text_on_every_screen(browser, tmp_path):
    name = f"mcp__{MARKUP}__{MARKUP}"
    flows = session(
        [(name, MARKUP + prose(3000))], tools=[tool(name, MARKUP)], idle_turns=5, model=MARKUP, prompt=MARKUP
    )
    with viewing(write(tmp_path / "<b>.flow", flows)) as url, opened(browser, url) as page:
        for view in ("?map=tool_outputs&", "calls?", "tools?", "requests?", "request?request=2&", "call?call=1&"):
            page.goto(f"{url}#/{view}conversation=conversation-1")
            expect(page.locator("main :is(.map-rows, td, .text)", has_text=SHOWN).first).to_be_attached()
            assert page.locator("#app :is(img, script), #app b:text('=1+1'):not(.cell b)").count() == 0


def test_the_policy_stops_a_script_even_if_one_got_into_the_page(browser, sample):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(sample)
        with pytest.raises(Exception, match="Trusted"):
            page.evaluate("document.body.innerHTML = '<b>markup</b>'")
        assert page.evaluate("fetch('data:,text').then(() => 'loaded', () => 'refused')") == "refused"


def test_new_requests_and_conversations_appear_and_the_user_keeps_their_place(browser, tmp_path):
    log = claude_session()
    path = log.save(tmp_path)

    def grow(number):
        written = len(log)
        log.user(f"Question {number}.")
        log.reply(f"msg_{number}", text("Done."), 100 * number, requestId=f"req_{number}")
        with path.open("ab") as file:
            file.write(lines(log[written:]))

    with viewing(tmp_path) as url, opened(browser, url) as page:
        open_tab(page, "Requests")
        box = page.get_by_label("Filter the requests")
        box.fill("turn")
        expect(page.locator(".table-head")).to_contain_text("2 of 2 rows")
        grow(3)
        expect(page.locator(".table-head")).to_contain_text("3 of 3 rows")
        expect(box).to_be_focused()

        other = claude_session(session=FORK, second=100)
        for record in other[1::2]:
            record["requestId"] += "2"
            record["message"]["id"] += "2"
        other.save(tmp_path)
        expect(page.locator(".list-rows .entry")).to_have_count(2)
        expect(page.locator(".table-head")).to_contain_text("3 of 3 rows")

        link(cells(page, "Request"), "2").click()
        link(page, "Follow the latest").click()
        expect(heading(page)).to_have_text("Request 3")
        grow(4)
        expect(page.locator(".edits .text").last).to_have_text("Question 4.")


def test_a_phone_chooses_a_conversation_from_the_drawer(browser, tmp_path):
    flows = session([("find", "one")], prompt="first") + session([("find", "two"), ("find", "three")], prompt="second")
    with viewing(write(tmp_path / "run.flow", flows)) as url, opened(browser, url, viewport=PHONE) as page:
        page.get_by_role("button", name="2 conversations").click()
        link(page, "conversation-2").click()
        expect(tile(page, "Session")).to_have_text("3")
        expect(page.locator(".list-body")).to_be_hidden()


def test_a_stopped_viewer_says_so_and_keeps_what_it_showed(browser):
    viewer = viewing(SESSION)
    with opened(browser, viewer.__enter__()) as page:
        try:
            expect(page.locator(".treemap .cell").first).to_be_visible()
        finally:
            viewer.__exit__(None, None, None)
        expect(page.locator(".status")).to_have_text("stopped")
        expect(tile(page, "Session")).to_have_text("22")


def test_a_hidden_tab_gives_up_its_connection_and_catches_up_when_it_is_shown(browser, tmp_path):
    flows = session([("find", "one"), ("find", "two")])
    capture = write(tmp_path / "run.flow", flows[:2])
    hide = """(value) => {
        Object.defineProperty(document, "hidden", {value, configurable: true});
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    with viewing(capture) as url, opened(browser, url) as page:
        expect(tile(page, "Session")).to_have_text("2")
        with page.expect_event("requestfailed", lambda request: request.url.endswith("/changes")):
            page.evaluate(hide, True)
        write(capture, flows)
        page.evaluate(hide, False)
        expect(tile(page, "Session")).to_have_text("3")


def test_a_fault_of_our_own_is_shown_as_one_and_the_viewer_goes_on_answering(browser, tmp_path, monkeypatch):
    with viewing(write(tmp_path / "run.flow", session([("find", "one")]))) as url, opened(browser, url) as page:
        monkeypatch.delattr(Watch, "poll")
        expect(page.locator(".notice")).to_contain_text("A fault in footprint itself")
        open_tab(page, "Calls")
        expect(cells(page, "Tool")).to_have_text(["find"])
