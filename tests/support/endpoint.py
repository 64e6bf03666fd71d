"""Plain HTTP requests to a scripted endpoint."""

import http.client
import json

_HELLO = [{"role": "user", "content": "Hello"}]
# The path and body of a streamed request in each dialect.
REQUESTS = {
    "responses": ("/v1/responses", {"model": "m", "input": _HELLO, "stream": True}),
    "chat": ("/v1/chat/completions", {"model": "m", "messages": _HELLO, "stream": True}),
    "anthropic": ("/v1/messages?beta=true", {"model": "m", "max_tokens": 99, "messages": _HELLO, "stream": True}),
    "gemini": (
        "/v1beta/models/m:streamGenerateContent?alt=sse",
        {"contents": [{"role": "user", "parts": [{"text": "Hello"}]}]},
    ),
}


def send(endpoint, path, body, headers=None):
    connection = http.client.HTTPConnection("127.0.0.1", endpoint.port, timeout=60)
    raw = body if isinstance(body, bytes) else json.dumps(body).encode()
    connection.request(
        "POST", path, raw, {"Content-Type": "application/json", "Connection": "close", **(headers or {})}
    )
    return connection.getresponse()


def post(endpoint, path, body, headers=None):
    with send(endpoint, path, body, headers) as response:
        return json.load(response)
