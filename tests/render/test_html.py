"""The shareable file: what it holds, and how it behaves in a real Chromium."""

import json
import re
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from agent_footprint import load
from agent_footprint.render.html import shared_file
from agent_footprint.render.html.disclosure import Disclosure, SharedDisclosure
from agent_footprint.render.html.findings import listed_findings
from tests.analysis.test_shared_captures import SHARED
from tests.support import reports
from tests.support.browser import ROOT, SESSION, assert_accessible, cells, link, open_tab, opened, tile
from tests.support.invoke import footprint
from tests.support.session_logs import ClaudeRecords, claude_session, text, tool_use
from tests.support.synthetic import answer, ask, flow, prose, said, session, tool, user, write

OUTSIDE = SHARED / "captures"
needs_outside = pytest.mark.skipif(not OUTSIDE.is_dir(), reason="the outside captures are absent")


def saved(folder, *arguments):
    path = folder / "report.html"
    assert footprint("report", *arguments, "--html", path).exit_code == 0
    return path


def answers(path, kind):
    """Each answer of that kind in the file, with its question's values."""
    data = re.search(r'data-served="false">(.*?)</script>', path.read_text())[1]
    return [(values, answered) for asked, values, answered in json.loads(data) if asked == kind]


@pytest.fixture
def report(browser, tmp_path):
    @contextmanager
    def open_report(*arguments):
        with opened(browser, saved(tmp_path, *arguments).as_uri()) as page:
            yield page

    return open_report


def marked_inputs(folder):
    """A log and a capture with a marker wherever a user's own words can be, and findings that could quote them."""
    memory = f"Contents of /srv/MARK-project/MARK-memory/CLAUDE.md (project instructions):\n\nMARK-rules {prose(6000)}"
    log = ClaudeRecords(session="MARK-session", cwd="/srv/MARK-parent/MARK-project", gitBranch="MARK-branch")
    log.user([text(f"<system-reminder>\n# claudeMd\n{memory}\n</system-reminder>"), text("MARK-prompt")])
    for number in range(8):
        call = tool_use(f"MARK-callid{number}", f"MARK-program MARK-argument {prose(3000)}")
        log.reply(f"MARK-replyid{number}", call, 30_000 + 20_000 * number)
        log.result(f"MARK-callid{number}", f"MARK-output {prose(3000)}")
    log.reply("MARK-replyid", text("MARK-reply"), 200_000)
    with log.save(folder).open("a") as file:
        file.write('{"type": "MARK-record"}\nMARK-damage\n')

    headers, history = {"session-id": "MARK-thread/MARK-piece"}, [user(f"MARK-prompt {prose(3000)}")]
    flows = []
    for number in range(3):
        request = ask(*history, instructions=f"MARK-instructions {'x' * number}", tools=[tool("find", "MARK-about")])
        flows.append(flow(request, answer(said("MARK-reply"), id=f"MARK-replyid{number}"), headers=headers))
        history += [said("MARK-reply"), user("on")]
    refused = {"error": {"message": "MARK-error not found"}}
    flows += [flow(ask(*history), refused, status=500, headers=headers) for _ in range(3)]
    flows.append(flow(ask(user("on"), previous_response_id="MARK-previous"), refused, status=404, headers=headers))
    write(folder / "MARK-file.flow", flows)


@pytest.mark.parametrize(
    ("options", "expected"),
    [((), set()), (("--include-text",), {"output", "program", "file", "session", "project"})],
    ids=["by default", "when asked"],
)
def test_no_text_path_project_or_id_is_in_the_file_unless_asked(tmp_path, options, expected):
    folder = tmp_path / "MARK-folder"
    folder.mkdir()
    marked_inputs(folder)
    path = saved(tmp_path, folder, *options)
    assert {"cache_break", "retry_storm"} <= {each["finding"]["kind"] for _, each in answers(path, "finding")}
    assert ["memory" in dict.fromkeys(row[0] for row in each["rows"]) for _, each in answers(path, "table")].count(True)
    # Claude Code names a log after its session, so the id comes with the files' names.
    assert set(re.findall(r"MARK-([a-z]+)", path.read_text())) == expected


def screens(folder, thread, file):
    """The overviews of a session with a cache break and a price."""
    history, flows = [user(prose(3000))], []
    for number in range(3):
        request = ask(*history, instructions=f"Today is day {number}.", tools=[tool("find")])
        reply = answer(said("Done."), usage=12_000)
        flows.append(flow(request, reply, headers={"user-agent": "codex", "session-id": thread}, at=1e9 + number))
        history += [said("Done."), user("on")]
    write(folder / file, flows)
    return answers(saved(folder, file), "overview")


@pytest.mark.parametrize("name", ["1", "000", "0", "12,000", "requests", "the", "estimated"])
def test_an_id_or_a_file_s_name_that_reads_like_a_figure_or_a_word_changes_no_sentence(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    expected = screens(tmp_path, "thread-4f2a9c", "run.flow")
    assert expected[0][1]["finding_groups"]
    assert screens(tmp_path, name, "run.flow") == expected
    assert screens(tmp_path, "thread-4f2a9c", name) == expected


def test_a_sentence_loses_what_is_private_in_it_and_keeps_its_figures():
    disclosure = SharedDisclosure(["thread-4f2a9c", "7"], ["run.flow"], ["notes", "1"], ["no", "2"], has_outputs=False)
    words = 'thread-4f2a9c in run.flow reads notes 1,207 times for $2.7, and says "no"'
    assert disclosure.sentence(words) == (
        'session-1 in file-1 reads file-2 1,207 times for $2.7, and says "(not in this file)"'
    )
    assert disclosure.sentence("7") == "session-2"


def test_why_a_server_did_not_start_is_in_the_file_only_when_asked(tmp_path):
    cause = "server 'shop': cannot start bin/MARK-program: No such file or directory"
    broken = reports.crashed("codex direct") | {"problems": [cause]}
    without = reports.run("codex direct", losses=[reports.loss("dropped_server", None, detail=cause)])
    probe = reports.report(tmp_path / "report.json", broken, without)
    html = saved(tmp_path, probe).read_text()
    assert ("the whole server is dropped" in html, "MARK-program" in html) == (True, False)
    assert "MARK-program" in saved(tmp_path, probe, "--include-text").read_text()


def test_each_probe_leads_to_its_own_conversation(tmp_path):
    folders = [tmp_path / "before", tmp_path / "after"]
    for folder in folders:
        folder.mkdir()
        write(folder / "run.flow", session([("find", "one")], prompt=folder.name))
        reports.report(folder / "report.json", reports.run("codex direct", capture="run.flow"))
    probes = answers(saved(tmp_path, *folders), "probe")
    assert [probe["variants"][0]["conversation"] for _, probe in probes] == ["conversation-1", "conversation-2"]


@needs_outside
@pytest.mark.slow
def test_real_captures_keep_their_ids_out_and_have_the_terminal_s_counts_and_maps_that_add_up(tmp_path):
    path, summary = saved(tmp_path, OUTSIDE), json.loads(footprint("report", OUTSIDE, "--json").stdout)
    assert not re.search(r"[0-9a-f]{8}-[0-9a-f]{4}-|ses_\w{8}", path.read_text())
    [(_, catalog)] = answers(path, "catalog")
    listed = [each for root in catalog["conversations"] for each in (root, *root["started"])]
    roles = [each["role"] for each in listed]
    assert roles.count("main") + roles.count("sub-agent") == catalog["conversation_count"] == summary["conversations"]
    assert (len({each["name"] for each in listed}), len(set(roles))) == (len(listed), 3)
    for _, root in answers(path, "map"):
        assert_adds_up(root)
        assert all(child["children"] for child in root["children"] if child["name"] in ("tool_outputs", "instructions"))
    for _, overview in answers(path, "overview"):
        keys = [finding["key"] for group in overview["finding_groups"] for finding in group["findings"]]
        assert len(keys) == len(set(keys))


def assert_adds_up(node):
    if node["children"]:
        assert sum(child["tokens"] for child in node["children"]) == node["tokens"], node["name"]
    for child in node["children"]:
        assert_adds_up(child)


def test_instructions_inside_an_output_count_once_in_the_map(tmp_path):
    log = claude_session()
    log.reply("msg_c", tool_use("toolu_c"), 300)
    log.result("toolu_c", f"notes.txt\n\n<system-reminder>\n{prose(100)}\n</system-reminder>")
    log.reply("msg_d", text("Done."), 600)
    root = answers(saved(tmp_path, log.save(tmp_path)), "map")[0][1]
    assert_adds_up(root)
    inside = {child["name"]: [each["name"] for each in child["children"]] for child in root["children"]}
    assert (inside["tool_outputs"], inside["instructions"]) == (["Bash"], ["reminder"])


def test_findings_that_differ_only_in_their_words_have_keys_of_their_own():
    alike = dict.fromkeys(("server", "request_ordinal", "conversation", "wasted_tokens", "wasted_usd"))
    alike |= {"kind": "cache_break", "subject": "expired", "basis": "lossless", "remedy": "Pause for less time."}
    listed = listed_findings([alike | {"message": "5 minutes"}, alike | {"message": "60 minutes"}], Disclosure())
    assert len({finding["key"] for finding in listed}) == 2


def test_an_image_in_an_output_counts_once_in_the_map(tmp_path):
    image = [
        {"type": "input_text", "text": "A picture."},
        {"type": "input_image", "image_url": "https://x.example/a.png"},
    ]
    capture = write(tmp_path / "run.flow", session([("look", image)], tools=[tool("look")], idle_turns=1))
    root = answers(saved(tmp_path, capture), "map")[0][1]
    assert_adds_up(root)
    by_category = load(capture).context.groupby("category")["tokens"].sum()
    assert {child["name"]: child["tokens"] for child in root["children"]} == by_category[by_category > 0].to_dict()
    assert by_category["media"] > 0
    assert next(child for child in root["children"] if child["name"] == "tool_outputs")["children"]


@pytest.mark.parametrize("name", ["codex-session.flow.zst", "codex-code-mode.flow"])
def test_each_finding_holds_as_many_rows_as_it_says(tmp_path, name):
    checked = 0
    for _, found in answers(saved(tmp_path, ROOT / "captures" / name), "finding"):
        if count := re.search(r"\((\d+) (call|tool)s?\)", found["finding"]["message"]):
            assert (found["table"]["name"], len(found["table"]["rows"])) == (f"{count[2]}s", int(count[1]))
            checked += 1
    assert checked


def test_choosing_a_conversation_narrows_the_figures_the_map_the_findings_and_the_tables(report, tmp_path):
    quiet = session([("find", "little")], prompt="first")
    loud = session([("dump", prose(6000)), ("dump", prose(6000, 1))], prompt="second", idle_turns=6)
    with report(write(tmp_path / "run.flow", quiet + loud)) as page:
        expect(page.locator(".findings")).to_contain_text(["dump"])
        link(page, "conversation-1").click()
        expect(tile(page, "Session")).to_have_text("2")
        expect(page.locator(".findings li")).to_have_count(0)
        link(page.locator(".map-rows"), "tool outputs").click()
        expect(page.locator(".map-rows .clipped")).to_have_text(["find"])
        for tab in ("Calls", "Tools"):
            open_tab(page, tab)
            expect(cells(page, "Tool")).to_have_text(["find"])
        link(page, "conversation-2").click()
        expect(cells(page, "Tool")).to_have_text(["dump"])


def test_a_request_leads_to_its_call_whose_output_is_whole_readable_and_wrapped(report, tmp_path):
    words = f'say "yes"\n\t{"x" * 9000}\n</script><img src=x onerror=alert(1)>[cut by the client]'
    capture = write(tmp_path / "run.flow", session([("read", [{"type": "input_text", "text": words}])]))
    with report(capture, "--include-text") as page:
        page.locator(".jumps a").first.click()
        assert_accessible(page)
        link(page.locator(".edits"), "tool_outputs read").click()
        expect(page.locator(".left-out")).to_have_count(1)  # the arguments
        assert page.locator(".text").text_content() == words
        assert_accessible(page)


def test_past_the_costliest_conversations_the_file_says_what_it_lacks(report, tmp_path, monkeypatch):
    monkeypatch.setattr(shared_file, "MOST_CONVERSATIONS", 1)
    flows = session([("find", "one")], prompt="first") + session([("find", "two")], prompt="second")
    with report(write(tmp_path / "run.flow", flows)) as page:
        expect(tile(page, "Session")).to_have_text("4")
        page.locator(".list-rows .entry").last.click()
        expect(page.locator(".notice")).to_contain_text("It holds the costliest conversations")


def test_the_sample_works_from_a_file(report):
    with report(SESSION) as page:
        expect(page.locator(".chart-key")).to_contain_text("1 compaction")
        assert_accessible(page)


def test_a_capture_with_no_model_request(report, tmp_path):
    with report(write(tmp_path / "run.flow", [flow({}, {}, path="/health")])) as page:
        expect(page.locator("main")).to_contain_text("no model request")


def test_a_log_shows_reported_figures_list_prices_and_unknown_offers(report, tmp_path):
    with report(claude_session().save(tmp_path)) as page:
        expect(page.locator(".tiles")).to_contain_text("200 tokens reported")
        expect(page.locator(".tiles")).to_contain_text("at list prices, which are notional on a subscription")
        open_tab(page, "Tools")
        expect(cells(page, "Tool")).to_have_text(["Bash"])
        assert "Requests offered" not in page.locator(".table th").all_text_contents()  # an unknown column is left out
