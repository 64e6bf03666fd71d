"""The headers and query parameters whose values are stored: those that are harmless, or that a reader needs.

A reader that comes to need another header must add it here, or it will find a stand-in.
"""

import re

# They name conversations, and match the ids in the clients' own logs.
SESSION_HEADERS = frozenset(
    (
        *("session-id", "session_id", "thread-id", "conversation_id", "x-codex-parent-thread-id", "x-codex-window-id"),
        *("x-claude-code-session-id", "x-claude-code-agent-id", "x-claude-code-parent-agent-id"),
        *("x-opencode-session-id", "x-session-id", "x-session-affinity", "x-parent-session-id"),
        *("x-grok-conv-id", "x-grok-conv-group-id", "x-grok-session-id", "x-grok-agent-id"),
    )
)
# They name one request, or the host.
ID_HEADERS = frozenset(
    (
        *("host", "request-id", "x-request-id", "x-client-request-id", "x-oai-request-id", "apim-request-id"),
        *("x-amzn-requestid", "x-grok-req-id", "x-claude-code-prompt-id", "x-footprint-request-sha256"),
    )
)
ID = re.compile(r"[\w.:\[\]-]{1,128}", re.ASCII)

# They hold words and version numbers. A key-shaped word among them is replaced.
WORD_HEADERS = frozenset(
    (
        *("accept", "accept-encoding", "accept-language", "cache-control", "connection", "content-encoding"),
        *("content-type", "date", "expect", "proxy-connection", "server", "te", "trailer", "transfer-encoding"),
        *("upgrade", "vary", "sec-websocket-extensions", "sec-websocket-version"),
        *("user-agent", "originator", "version", "x-app", "x-goog-api-client"),
        *("anthropic-version", "anthropic-beta", "x-claude-code-request-class", "x-claude-1p-request-class"),
        *("openai-beta", "openai-model", "openai-version", "x-openai-subagent", "x-codex-beta-features"),
        *("x-grok-client-identifier", "x-grok-client-mode", "x-grok-client-version", "x-grok-model-override"),
        *("x-stainless-arch", "x-stainless-lang", "x-stainless-os", "x-stainless-package-version"),
        *("x-stainless-runtime", "x-stainless-runtime-version", "x-amzn-bedrock-content-type", "x-ms-region"),
        *("x-amzn-bedrock-service-tier", "x-gemini-service-tier", "x-vertex-ai-llm-shared-request-type"),
    )
)

# They hold a number, a duration, a time or a state, and are stored only when they do.
FIGURE_HEADERS = re.compile(
    r"content-length|retry-after(?:-ms)?|x-should-retry|x-footprint-scripted|x-grok-turn-idx|openai-processing-ms"
    r"|x-stainless-(?:retry-count|timeout|read-timeout)|x-litellm-response-cost[\w-]*"
    r"|(?:x|anthropic)-ratelimit-[\w-]+|x-codex-(?:primary|secondary)-[\w-]+|x-amzn-bedrock-[\w-]+-(?:count|latency)"
)
FIGURE = re.compile(
    r"-?\d{1,13}(?:\.\d{1,24})?(?:e-?\d+)?|(?:\d{1,6}(?:\.\d{1,9})?(?:ms|[smhd])){1,4}"
    r"|\d{4}-\d\d-\d\dT[\d:.+Z-]{8,24}|\w{3}, \d\d \w{3} \d{4} [\d:]{8} GMT"
    r"|true|false|allowed(?:_warning)?|rejected|five_hour|seven_day"
)

# JSON, of which the strings under these names are stored. The rest can hold a git remote's URL, with its login.
JSON_HEADERS = frozenset(("x-codex-turn-metadata",))
JSON_FIELDS = re.compile(r"\w*(?:session|thread|turn|window)_id|(?:request|subagent)_kind|thread_source|sandbox")

# Like the word headers.
PARAMETERS = frozenset(
    (
        *("alt", "api-version", "beta", "client_version", "deployment", "include[]", "intent", "limit", "model"),
        *("order", "starting_after", "stream"),
    )
)

# The path segment after one of these is the name of a model, a place or a reply, however odd it looks.
COLLECTIONS = frozenset(
    (
        *("model", "models", "tunedModels", "engines", "deployments", "endpoints", "publishers"),
        *("projects", "locations", "responses", "interactions", "cachedContents"),
    )
)
