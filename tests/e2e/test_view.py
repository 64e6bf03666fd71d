"""The viewer in a real Chromium, on a real probe and on a real client while it is recorded."""

import re
import shlex
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

from agent_footprint import load
from agent_footprint.harness.endpoint import Endpoint, StepwiseScript, WantedCall
from agent_footprint.isolation.sandbox import Sandbox
from tests.e2e.test_record_clients import SDK_AGENT, launch
from tests.support.browser import assert_accessible, card, link, opened, tile, viewing
from tests.support.invoke import footprint
from tests.support.live import KEY
from tests.support.probing import run_probe
from tests.support.recording import record, run_in

pytestmark = pytest.mark.timeout(900)
LIBRARY = Path(__file__).parents[1] / "support" / "library_server.py"


@pytest.fixture(scope="module")
def probed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("probed")
    server = shlex.join([sys.executable, shutil.copy(LIBRARY, folder), "large", "wordy"])
    options = ("--server", server, "--call", "catalogue={}", "--mode=direct")
    return run_probe(folder, *options, clients=("codex", "claude"), passes=True)


def test_a_probe_shows_its_verdict_its_clients_and_what_each_lost(browser, probed):
    codex = next(row for row in probed.report.rows if row.client == "codex")
    claude = next(row for row in probed.report.rows if row.client == "claude")
    policy = next(tool for tool in claude.definitions if tool.tool == "policy")
    with viewing(probed.out) as url, opened(browser, url) as page:
        expect(page.locator(".verdict")).to_contain_text("PASS 2 of 2 runs passed")
        figures = card(page, "The model got")
        expect(figures.locator("thead th")).to_have_text([row.variant for row in probed.report.rows])
        lost = [f"{row.projections[0].lost_bytes:,}" for row in probed.report.rows]
        expect(figures.locator("tr", has_text="lost bytes").locator("td")).to_have_text(lost)
        assert_accessible(page)

        link(card(page, "Tools"), "catalogue").click()
        link(page.locator(".tabs"), "codex").click()
        page.get_by_role("button", name="Show all the text").click()
        marked = card(page, "Result 1").locator(".text del")
        expect(marked.locator(".gap")).to_have_count(0)
        assert len(marked.text_content().encode()) == codex.projections[0].lost_bytes > 0
        page.get_by_role("button", name="Shorten the long stretches").click()
        assert_accessible(page)

        link(page, "Probe").click()
        link(card(page, "Tools"), "policy").click()
        link(page.locator(".tabs"), "claude").click()
        page.get_by_role("button", name="Show all the text").click()
        marked = card(page, "Definition").locator(".text del").first
        expect(marked.locator(".gap")).to_have_count(0)
        assert len(marked.text_content().encode()) == policy.description_cut_bytes > 0

        link(page, "Probe").click()
        link(figures, "codex").click()
        expect(page.get_by_role("slider")).to_have_attribute("aria-valuemax", str(len(codex.requests)))


def test_a_probe_s_report_alone_makes_its_page_and_the_file_holds_no_text_unless_asked(browser, probed, tmp_path):
    html = tmp_path / "probe.html"
    for options in ((), ("--include-text",)):
        footprint("report", probed.out, "--html", html, *options)
        assert ("Volume 7" in html.read_text(), "Clause 7" in html.read_text()) == (bool(options), bool(options))
        assert str(probed.out.parent) not in html.read_text()

    footprint("report", shutil.copy(probed.out / "report.json", tmp_path), "--html", html)
    with opened(browser, html.as_uri()) as page:
        expect(card(page, "Lost on the way to the model")).to_contain_text("catalogue: the result is cut")
        expect(page.locator(".findings").last).to_contain_text("policy")


def test_a_real_client_s_requests_appear_while_it_is_recorded(browser, tmp_path):
    steps = StepwiseScript(WantedCall("exec_command", {"cmd": "echo made-$((40 + 2))"}), "Done.")
    turns, may_answer = [], threading.Event()

    def script(incoming):
        turns.append(incoming)
        if len(turns) > 1:
            may_answer.wait(600)
        return steps(incoming)

    capture = tmp_path / "run.flow"
    with Sandbox() as sandbox, Endpoint(script) as endpoint:
        argv = record(capture, "--view", "--no-open", "--upstream", endpoint.url)
        with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as recorder:
            try:
                url = recorder.stdout.readline().strip()
                proxy = re.search(r"at (http://127.0.0.1:(\d+))", recorder.stderr.readline())
                client, environment = launch("codex", proxy[1], sandbox)
                agent = threading.Thread(target=run_in, args=(sandbox, client, [int(proxy[2])], environment))
                with opened(browser, url) as page:
                    expect(page.locator("main")).to_contain_text("Waiting for the first model request")
                    expect(page.locator(".notice")).to_have_count(0)
                    agent.start()
                    link(page, "Open the latest request").click()
                    page.get_by_label("Search this context").fill("made-42")
                    expect(page.get_by_role("status").filter(has_text="match")).to_contain_text("0 of")
                    may_answer.set()
                    expect(page.locator(".parts mark")).to_have_text(["made-42"])
                    expect(page.get_by_label("Search this context")).to_be_focused()
                    agent.join()
                    assert_accessible(page)
                    page.locator(".trail a").first.click()
                    expect(tile(page, "Session")).to_have_text(str(len(load(capture).requests)))
            finally:
                may_answer.set()
                recorder.send_signal(signal.SIGTERM)
                recorder.communicate()
    assert recorder.returncode == 0


def test_away_from_a_terminal_the_viewer_ends_with_the_client(tmp_path):
    with Sandbox() as sandbox, Endpoint(StepwiseScript("Hello.")) as endpoint:
        options = ("--view", "--no-open", "--upstream", endpoint.url, "--", sys.executable, "-c", SDK_AGENT)
        result = run_in(sandbox, record(tmp_path / "run.flow", *options), [endpoint.port], {"OPENAI_API_KEY": KEY})
    assert result.returncode == 0, result.stderr
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[\w-]{32}/\nHello\.\n", result.stdout)
