"""Compactions, errands and sub-agents, told from turns by their content, and calls that come back under other ids."""

import json

import pytest

from tests.support.synthetic import PATHS, answer, ask, call, column, flow, output, run_of, said, tool, user

OLD_ID = {"metadata": {"user_id": "user_0a1b_account__session_s"}}
SUMMARISE = "Summarize the conversation so far for a colleague who will take over. " + "Keep every decision. " * 5


def claude(messages, reply="ok", *, tools=("Task", "Read"), system="You code.", model="claude-opus-4-5", ids=OLD_ID):
    definitions = [{"name": name, "input_schema": {}} for name in tools]
    content = [{"type": "text", "text": reply}] if isinstance(reply, str) else reply
    body = {"model": model, "system": system, "tools": definitions, "messages": messages, **ids}
    return flow(
        body, {"type": "message", "content": content}, path=PATHS["anthropic"], headers={"user-agent": "claude-cli/2"}
    )


def use(call_id, name):
    return [{"type": "tool_use", "id": call_id, "name": name, "input": {}}]


def used(call_id, name):
    return [
        {"role": "assistant", "content": use(call_id, name)},
        user([{"type": "tool_result", "tool_use_id": call_id}]),
    ]


def places(run):
    return [f"{row.conversation} {row.kind}" for row in run.requests.itertuples()]


def breaks(run):
    return set(run.requests["cache_break"].dropna())


@pytest.mark.parametrize(
    ("ids", "main", "agents"),
    [(OLD_ID, "s", ["s/agent-1", "s/agent-2"]), ({}, "conversation-1", ["conversation-2", "conversation-3"])],
    ids=["the parent's id", "no id"],
)
def test_sub_agents_without_an_id_of_their_own(tmp_path, ids, main, agents):
    helper = {"tools": ["Read"], "system": "You search.", "ids": ids}
    run = run_of(
        tmp_path,
        claude([user("go")], use("t", "Task"), ids=ids),
        claude([user("find a")], use("a", "Read"), **helper),
        claude([user("find b")], use("b", "Read"), **helper),
        claude([user("find a"), *used("a", "Read")], **helper),
        claude([user("go"), *used("t", "Task")], ids=ids),
    )
    assert column(run.requests, "conversation") == [main, *agents, agents[0], main]
    assert column(run.requests, "parent_conversation") == [None, main, main, main, None]
    assert (breaks(run), len(run.calls)) == (set(), 3)


@pytest.mark.parametrize("changed", [{"system": "You code well.", "tools": ["Task"]}, {"messages": [user("summary")]}])
def test_a_resume_or_an_unseen_compaction_is_no_sub_agent(tmp_path, changed):
    run = run_of(tmp_path, claude([user("go")]), claude(**({"messages": [user("go"), *used("t", "Read")]} | changed)))
    assert places(run) == ["s turn", "s turn"]


def test_a_request_with_no_tools_beside_an_agent_is_an_errand(tmp_path):
    run = run_of(
        tmp_path,
        claude([user("Warmup")], tools=["Read"], system="You search."),
        claude([user("go")], use("t", "Read")),
        claude([user("State: working")], tools=(), system="Say whether it is done."),
        claude([user("go"), *used("t", "Read")]),
    )
    assert [place.split()[1] for place in places(run)] == ["side", "turn", "side", "turn"]
    assert breaks(run) == set()


@pytest.mark.parametrize(
    "prompt", ["CRITICAL: Respond with TEXT ONLY.", "Your task is to create a detailed summary of it"]
)
@pytest.mark.parametrize("after", [[], [{"role": "system", "content": "A reminder."}]])
def test_claude_codes_compaction_prompts(tmp_path, prompt, after):
    history = [user("go"), *used("t", "Read")]
    run = run_of(tmp_path, claude(history), claude([*history, user(prompt), *after]), claude([user("So far: ...")]))
    assert (places(run), breaks(run)) == (["s turn", "s compaction", "s turn"], {"compaction"})


def test_codexs_memory_request(tmp_path):
    metadata = {"thread_id": "t", "x-codex-turn-metadata": json.dumps({"request_kind": "memory"})}
    assert places(run_of(tmp_path, flow(ask(user("rollout"), client_metadata=metadata)))) == ["t/side side"]


def agent(*items, reply=(), **more):
    return flow(ask(*items, **({"instructions": "You help.", "tools": [tool("search")]} | more)), answer(*reply))


WORK = [user("go"), call("a"), output("a", "x")]


@pytest.mark.parametrize(
    "asks",
    [
        lambda: agent(*WORK, said("ok"), user(SUMMARISE), reply=[said("Summary")]),
        lambda: agent(user("user: go"), instructions=SUMMARISE, tools=[], reply=[said("Summary")]),
    ],
    ids=["after the history", "with the history as text"],
)
def test_an_unknown_clients_compaction(tmp_path, asks):
    run = run_of(tmp_path, agent(*WORK, reply=[said("ok")]), asks(), agent(user("Summary")))
    assert places(run) == ["conversation-1 turn", "conversation-1 compaction", "conversation-1 turn"]
    assert breaks(run) == {"compaction"}


@pytest.mark.parametrize(
    "prompt",
    [
        "Generate a short title for this conversation.",
        "You are a classifier. Answer safe or unsafe.",
        "Extract long-term memories about the user.",
    ],
)
def test_an_unknown_clients_errands(tmp_path, prompt):
    run = run_of(tmp_path, agent(*WORK), agent(user("user: go"), instructions=prompt, tools=[]))
    assert places(run) == ["conversation-1 turn", "side-1 side"]


@pytest.mark.parametrize("job", [SUMMARISE, "You are a classifier. Answer safe or unsafe."])
def test_an_application_whose_work_is_summaries_or_labels_makes_turns(tmp_path, job):
    run = run_of(tmp_path, *(agent(user(text), instructions=job, tools=[], reply=[said("ok")]) for text in "ab"))
    assert places(run) == ["conversation-1 turn", "conversation-2 turn"]


def test_a_persons_own_words_to_an_agent_make_a_turn(tmp_path):
    words = ["Sum up: summarize our conversation.", "Write a title for this chat.", "Classify these files."]
    run = run_of(tmp_path, agent(*WORK, reply=[said("ok")]), *(agent(*WORK, said("ok"), user(text)) for text in words))
    assert set(run.requests["kind"]) == {"turn"}


@pytest.mark.parametrize("rewritten", [lambda id: id.replace("_", ""), lambda id: f"search__{id}", lambda id: id[::-1]])
def test_a_call_that_is_replayed_under_another_id_counts_once(tmp_path, rewritten):
    issued = [call("call_1", arguments='{"q": 1}'), call("call_2", arguments='{"q": 2}')]
    replayed = [call(rewritten(each["call_id"]), arguments=each["arguments"].replace(" ", "")) for each in issued]
    outputs = [output(rewritten("call_2"), "22"), output(rewritten("call_1"), "1")]
    run = run_of(tmp_path, agent(user("go"), reply=issued), agent(user("go"), *replayed, *outputs))
    assert (column(run.calls, "call_id"), column(run.calls, "serialized_bytes")) == (["call_1", "call_2"], [3, 4])


def test_the_same_call_made_again_counts_twice(tmp_path):
    run = run_of(tmp_path, agent(user("go"), reply=[call("b")]), agent(*WORK, call("b"), output("b", "yy")))
    assert sorted(column(run.calls, "serialized_bytes")) == [3, 4]


def test_a_summary_request_that_quotes_calls_under_other_ids_stays_in_its_conversation(tmp_path):
    quoted = [user("go"), call("search__a"), output("search__a", "x"), user("Go on")]
    run = run_of(
        tmp_path,
        agent(*WORK),
        agent(user("other"), call("b", "fetch"), output("b", "y")),
        agent(*quoted, instructions="You are a context summarization agent", tools=[]),
    )
    assert (places(run)[2], len(run.calls)) == ("conversation-1 compaction", 2)


def chat(*messages, history=(), **more):
    history, flows = list(history), []
    for text in messages:
        reply = said(f"About {text}")
        history.append(user(text))
        flows.append(flow(ask(*history, **({"instructions": "You chat."} | more)), answer(reply)))
        history.append(reply)
    return flows


DETAIL = " Keep it short and plain, leave nothing important out, and use a list so that it is easy to paste elsewhere."


@pytest.mark.parametrize("tools", [[], [tool("search")]], ids=["no tools", "tools"])
@pytest.mark.parametrize(
    "text",
    [
        "Write a title for my essay on the history of Rome.",
        "Suggest a title for a talk on thread safety.",
        "Please summarize the git history of this repository." + DETAIL,
        "Summarize the history of Rome." + DETAIL,
        "Compress the session cookie before we store it." + DETAIL,
    ],
)
def test_a_title_or_a_summary_of_something_else_is_a_turn(tmp_path, text, tools):
    assert places(run_of(tmp_path, *chat("hello", text, "thanks", tools=tools))) == ["conversation-1 turn"] * 3


@pytest.mark.parametrize(
    ("system", "text"),
    [
        ("In each conversation, address the customer by their job title.", "hello"),
        ("You chat.", "How do I reset my router?"),
        ("You chat.", "The router in the hall blinks."),
        ("You chat.", "How do I classify a beetle?"),
        ("You chat.", "Compress the session cookie before we store it." + DETAIL),
    ],
)
def test_a_chat_beside_an_agent_makes_turns_of_its_own(tmp_path, system, text):
    run = run_of(tmp_path, agent(*WORK), *chat(text, "thanks", instructions=system))
    assert places(run) == ["conversation-1 turn", "conversation-2 turn", "conversation-2 turn"]


@pytest.mark.parametrize("system", ["Give each ticket a title, and keep the chat polite.", "You are a router expert."])
def test_a_chat_that_reads_like_an_errand_makes_turns_once_it_goes_on(tmp_path, system):
    run = run_of(tmp_path, agent(*WORK), *chat("a", "b", "c", "d", instructions=system))
    assert places(run)[2:] == ["conversation-2 turn"] * 3


@pytest.mark.parametrize(
    ("prompt", "kind"),
    [
        ("Write a title for this coding session.", "side"),
        ("Read the thread and answer with a short title.", "side"),
        ("Reply with a session title.", "side"),
        ("You are a router that picks a model.", "side"),
        ("Suggest three follow-up questions.", "side"),
        ("Summarize the session so far." + DETAIL, "compaction"),
        ("Summarize history." + DETAIL, "compaction"),
        ("Condense the following agent history into notes." + DETAIL, "compaction"),
    ],
)
def test_a_clients_prompt_in_the_users_name(tmp_path, prompt, kind):
    assert column(run_of(tmp_path, agent(*WORK), *chat(prompt)).requests, "kind") == ["turn", kind]


@pytest.mark.parametrize(
    ("setup", "conversation"),
    [
        ({"instructions": "Translate.", "model": "gpt-4o"}, "conversation-2"),
        ({"instructions": "Translate."}, "conversation-2"),
        ({"instructions": "You chat. So far: ...", "tools": [tool("search")]}, "conversation-1"),
    ],
)
def test_only_the_same_application_goes_on_after_a_summary(tmp_path, setup, conversation):
    summarised = chat("hello", SUMMARISE, tools=[tool("search")])
    run = run_of(tmp_path, *summarised, *chat("cat", history=[user("x"), said("y")], **setup))
    assert places(run)[1:] == ["conversation-1 compaction", f"{conversation} turn"]


@pytest.mark.parametrize("tools", [["Task", "Read", "Fetch"], ["Task"]])
def test_a_resume_on_another_day_after_a_compaction_is_no_sub_agent(tmp_path, tools):
    first = claude([user("go")], system="You code. Today is 2026-01-01.")
    resumed = claude([user("summary")], system="You code. Today is 2026-01-02.", tools=tools)
    assert places(run_of(tmp_path, first, resumed)) == ["s turn", "s turn"]


@pytest.mark.parametrize(
    ("reply", "system"), [(use("t", "Task"), "You plan."), ("ok", "You search.")], ids=["delegated", "unlike"]
)
def test_a_sub_agent_is_either_asked_for_or_unlike_its_parent(tmp_path, reply, system):
    run = run_of(tmp_path, claude([user("go")], reply), claude([user("find")], system=system, tools=["Read"]))
    assert places(run) == ["s turn", "s/agent-1 turn"]


@pytest.mark.parametrize(
    ("name", "parent"),
    [("get_user_agent", None), ("parseUserAgent", None), ("listAgents", None), ("research_agent", "conversation-1")],
)
def test_only_a_tool_that_starts_an_agent_makes_a_parent(tmp_path, name, parent):
    run = run_of(tmp_path, agent(user("a"), tools=[tool(name)], reply=[call("c", name)]), agent(user("b")))
    assert column(run.requests, "parent_conversation") == [None, parent]
