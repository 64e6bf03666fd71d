import gzip
import json

import pytest

from agent_footprint import load
from agent_footprint.dialects import unread
from agent_footprint.wire.exchange import Exchange
from tests.support.synthetic import answer, ask, flow, user, write

MESSAGES = [{"role": "user", "content": [{"text": "Hi"}]}]
CALLS = [
    ("Bedrock Converse", "/model/us.amazon.nova-pro-v1%3A0/converse-stream", {"messages": MESSAGES}),
    ("Bedrock InvokeModel", "/model/amazon.nova-pro-v1:0/invoke", {"messages": MESSAGES, "inferenceConfig": {}}),
    ("Gemini Interactions", "/v1beta/interactions?alt=sse", {"model": "gemini", "input": "Hi"}),
    ("legacy completions", "/v1/completions", {"model": "gpt-3.5-turbo-instruct", "prompt": "Hi"}),
    ("legacy completions", "/v1/complete", {"model": "claude-2", "prompt": "Hi"}),
    ("legacy completions", "/openai/deployments/mine/completions?api-version=1", {"prompt": "Hi"}),
    ("legacy completions", "/model/anthropic.claude-v2/invoke", {"prompt": "Hi", "max_tokens_to_sample": 9}),
    ("Cohere", "/v1/chat", {"message": "Hi", "model": "command-r"}),
    ("Cohere", "/v2/chat", {"messages": MESSAGES, "model": "command-r"}),
    ("Ollama generate", "/api/generate", {"model": "llama3", "prompt": "Hi"}),
    ("OpenAI Assistants", "/v1/threads/thread_1/runs", {"assistant_id": "asst_1"}),
]


def post(path, body, **more):
    return Exchange("id", "POST", "host", path, {}, json.dumps(body).encode(), **more)


@pytest.mark.parametrize(("name", "path", "body"), CALLS)
def test_an_api_is_known_by_its_path_and_its_body_together(name, path, body):
    assert unread.api_of(post(path, body)) == name
    assert unread.api_of(post(path, {"to": "+1555", "text": "Hi"})) is None
    assert unread.api_of(post("/import", body)) is None


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/chat/completions", {"model": "m", "messages": MESSAGES, "prompt": "Hi"}),
        ("/api/chat", {"model": "m", "messages": MESSAGES}),
        ("/model/anthropic.claude-sonnet-4/invoke", {"messages": MESSAGES, "tools": [{"prompt": {}}]}),
        ("/model/amazon.titan-embed-text-v2/invoke", {"inputText": "Hi"}),
    ],
)
def test_a_dialect_s_request_and_an_embedding_are_left_alone(path, body):
    assert unread.api_of(post(path, body)) is None


def test_a_gateway_that_answers_in_chat_completions_is_not_taken_for_cohere():
    reply = b'{"id": "1", "object": "chat.completion"}'
    assert unread.api_of(post("/v2/chat", {"messages": MESSAGES, "model": "m"}, response_body=reply)) is None


def test_a_capture_s_calls_to_them_are_counted_in_warnings_and_get_no_row(tmp_path):
    flows = [flow(ask(user("Hi")), answer()), *(flow(body, {}, path=path) for _, path, body in CALLS)]
    with pytest.warns(UserWarning) as warned:
        run = load(write(tmp_path / "run.flow", flows))
    assert run.requests.dialect.tolist() == ["responses"]
    assert len(warned) == len({name for name, _, _ in CALLS})
    assert f"{tmp_path / 'run.flow'}: 4 exchanges left out: legacy completions cannot be read yet" in run.warnings


@pytest.mark.parametrize(
    ("name", "body", "reply"),
    [
        ("Gemini Interactions", {"model": "m", "input": MESSAGES}, {"id": "1", "object": "interaction"}),
        ("Bedrock Converse", {"model": "m", "messages": MESSAGES}, {"output": {"message": {"role": "assistant"}}}),
        ("Cohere", {"model": "m", "messages": MESSAGES}, {"id": "1", "finish_reason": "COMPLETE", "message": {}}),
        ("legacy completions", {"model": "m", "prompt": "Hi"}, {"choices": [{"index": 0, "text": "Hello"}]}),
    ],
)
def test_at_a_gateways_own_path_the_reply_names_the_api(tmp_path, name, body, reply):
    with pytest.warns(UserWarning, match=name):
        run = load(write(tmp_path / "run.flow", [flow(ask(user("Hi")), answer()), flow(body, reply, path="/llm")]))
    assert len(run.requests) == 1


def test_a_compressed_body():
    body = gzip.compress(b'{"model": "m", "prompt": "Hi"}')
    exchange = Exchange("id", "POST", "host", "/v1/completions", {"content-encoding": "gzip"}, body)
    assert unread.api_of(exchange) == "legacy completions"


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("/v1/realtime?model=gpt-realtime", "OpenAI Realtime"),
        ("/ws/google.ai.generativelanguage.v1beta.GenerativeService.BidiGenerateContent", "Gemini Live"),
        ("/v1/responses", None),
        ("/realtime/v1/websocket", None),
    ],
)
def test_a_socket_is_known_by_its_path(path, name):
    assert unread.api_of(Exchange("id", "GET", "host", path, {}, b"{}", status=101, events=[])) == name
