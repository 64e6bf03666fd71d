"""Anthropic's message threads, with the official SDK as the judge."""

import anthropic
import pytest

from agent_footprint.harness.endpoint import Answer, Endpoint, StepwiseScript, WantedCall
from tests.support.endpoint import post

SYSTEM = "Answer in one word. " * 200
TOOLS = [{"name": "mcp__sky__weather", "description": "Looks outside. " * 200, "input_schema": {"type": "object"}}]
HELLO = [{"role": "user", "content": "Hello"}]
MORE = [{"role": "user", "content": "More, please. " * 100}]


def sdk(endpoint):
    return anthropic.Anthropic(
        base_url=endpoint.url, api_key="made-up", max_retries=0, _strict_response_validation=True
    )


def create(client, messages, **request):
    return client.beta.messages.create(model="m", max_tokens=99, messages=messages, **request)


def after(message):
    return {"type": "continue", "previous_message_id": message.id}


def test_a_continued_thread_inherits_its_history_tools_and_system_prompt():
    with Endpoint(StepwiseScript("Hi.", WantedCall("weather"), "Cold.")) as endpoint, sdk(endpoint) as client:
        first = create(client, HELLO, system=SYSTEM, tools=TOOLS, thread={"type": "create"})
        second = create(client, MORE, thread=after(first))
        (call,) = second.content
        result = {"type": "tool_result", "tool_use_id": call.id, "content": "-3"}
        third = create(client, [{"role": "user", "content": [result]}], thread=after(second))
    assert (call.name, third.content[0].text) == ("mcp__sky__weather", "Cold.")
    last = endpoint.requests[-1]
    assert (last.conversation, last.turn) == (1, 2)
    assert (last.instructions, last.assistant_texts) == ((SYSTEM,), ("Hi.",))
    assert last.user_texts == ("Hello", MORE[0]["content"])
    assert [output.text for output in last.outputs] == ["-3"]


@pytest.mark.parametrize(
    "sent_again", [{}, {"system": "billing"}, {"system": SYSTEM, "tools": TOOLS}], ids=["nothing", "a stub", "all"]
)
def test_usage_is_of_the_whole_context_whatever_is_sent_again(sent_again):
    with Endpoint() as endpoint, sdk(endpoint) as client:
        reply, history = create(client, HELLO, system=SYSTEM, tools=TOOLS, thread={"type": "create"}), list(HELLO)
        for _ in range(3):
            history += [{"role": "assistant", "content": reply.content[0].text}, *MORE]
            reply = create(client, MORE, thread=after(reply), **sent_again)
        whole = create(client, history, system=SYSTEM, tools=TOOLS)
    assert reply.usage.input_tokens == pytest.approx(whole.usage.input_tokens, rel=0.02)


def test_usage_counts_resent_tools_once_in_responses_too():
    request = {"model": "m", "instructions": SYSTEM, "input": "Hello"}
    with Endpoint() as endpoint:
        first = post(endpoint, "/v1/responses", request)
        second = post(endpoint, "/v1/responses", request | {"previous_response_id": first["id"]})
    assert 0 < second["usage"]["input_tokens"] - first["usage"]["input_tokens"] < 50


@pytest.mark.parametrize("stream", [False, True], ids=["json", "sse"])
def test_a_thread_that_is_not_held_is_refused_and_uses_no_step(stream):
    with Endpoint(StepwiseScript("One.", "Two.")) as endpoint, sdk(endpoint) as client:
        unthreaded = create(client, HELLO)
        with pytest.raises(anthropic.BadRequestError) as refusal:
            create(client, MORE, thread=after(unthreaded), stream=stream)
        again = create(client, [*HELLO, {"role": "assistant", "content": "One."}, *MORE])
    assert refusal.value.body["error"]["details"] == {"error_code": "thread_not_found"}
    assert (again.content[0].text, endpoint.problems) == ("Two.", [])


def test_the_sdks_thread_starts_afresh_when_the_server_has_lost_it():
    script = StepwiseScript("One.", Answer("Two.", held=False), "Three.")
    with Endpoint(script) as endpoint, sdk(endpoint) as client:
        thread = client.beta.messages.thread(model="m", max_tokens=99)
        said = [thread.send({"role": "user", "content": word}).content[0].text for word in ("a", "b", "c")]
    assert said == ["One.", "Two.", "Three."]
    sent = [
        (one.incoming.body["thread"]["type"], len(one.incoming.body["messages"]), one.status) for one in endpoint.log
    ]
    assert sent == [("create", 1, 200), ("continue", 1, 200), ("continue", 1, 400), ("create", 5, 200)]
