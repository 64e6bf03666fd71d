"""Single exchanges, parsed without a file."""

import json

from agent_footprint.sources.parser import Parser
from agent_footprint.wire.exchange import Exchange
from tests.support.synthetic import PATHS, user

REQUESTS = {
    "responses": {"model": "gpt-5", "input": "go"},
    "chat": {"model": "gpt-4o", "messages": [user("go")]},
    "anthropic": {"model": "claude-sonnet-4-5", "max_tokens": 9, "messages": [user("go")]},
    "gemini": {"contents": [{"parts": [{"text": "go"}]}]},
}


def parsed(dialect, response=None, *, host="example.test", path=None, headers=(), response_headers=(), **settings):
    """The request and the reply, and the content of each part by its id."""
    body = response if isinstance(response, bytes) else json.dumps(response or {}).encode()
    sent = json.dumps(REQUESTS[dialect] | settings).encode()
    exchange = Exchange(
        "id", "POST", host, path or PATHS[dialect], dict(headers), sent, 200, dict(response_headers), body
    )
    contents = []
    parser = Parser(contents)
    request = parser.request(exchange)
    return request, parser.reply(exchange, request), {part.content_id: content for part, content in contents}


def request_of(dialect, **more):
    return parsed(dialect, **more)[0]


def reply_of(dialect, response, **more):
    return parsed(dialect, response, **more)[1]


def calls_in(dialect, response, **more):
    """The name and the arguments of each call in a reply."""
    _, reply, contents = parsed(dialect, response, **more)
    return [(part.name, contents[part.content_id].value) for part in reply.parts if part.category == "tool_calls"]
