"""Every item, block and tool type in the providers' SDKs has its place. A new SDK's new type fails here."""

import typing
from typing import Annotated, Literal, Required, get_args, get_origin

import pydantic
import pytest
from anthropic import types as claude
from anthropic.types import beta as claude_beta
from google.genai import types as google
from openai.types import beta as openai_beta
from openai.types import chat, responses

from agent_footprint import dialects

IMAGE = {"type": "base64", "media_type": "image/png", "data": "AAAA"}
LISTING = [{"name": "ask", "input_schema": {}}]
FUNCTION = {"type": "function", "name": "ask"}


def placed(category, *names, **fields):
    """The category of a value of each of those types, and the fields that such a value needs."""
    return {name: (category, {"type": name, **fields}) for name in names}


CALLS_WITH_OUTPUTS = ("function", "custom_tool", "local_shell", "shell", "apply_patch", "computer", "clock")
CALLS_WITH_OUTPUTS += ("multi_agent", "video_metadata", "video_read")
SELF_CONTAINED_CALLS = ("web_search", "file_search", "code_interpreter", "image_generation", "mcp", "tool_search")
RESPONSES_ITEMS = (
    placed("user", "message", "agent_message", role="user", content="hello")
    | placed("instructions", "current_time_reminder", "reasoning_deadline")
    | placed("reasoning", "reasoning")
    | placed("tool_calls", "program", *(f"{name}_call" for name in CALLS_WITH_OUTPUTS + SELF_CONTAINED_CALLS))
    | placed("tool_outputs", *(f"{name}_call_output" for name in CALLS_WITH_OUTPUTS))
    | placed("tool_outputs", "program_output", "tool_search_output")
    | placed("tool_definitions", "additional_tools", tools=[FUNCTION])
    | placed("tool_definitions", "mcp_list_tools", tools=LISTING)
    | placed("tool_definitions", "configuration_update", tools={"add": [{"definition": FUNCTION}]})
    | placed("other", "compaction", "compaction_trigger", "item_reference")
    | placed("other", "mcp_approval_request", "mcp_approval_response")
)
RESPONSES_BLOCKS = (
    placed("user", "input_text", "output_text", "text", "summary_text", "reasoning_text", text="hello")
    | placed("user", "refusal", refusal="no")
    | placed("media", "input_image", "input_file", "input_audio", "computer_screenshot")
    # Each is a handle or a cipher, with nothing to count as text or as media.
    | placed("other", "input_video_reference", "encrypted_content")
)
CHAT_BLOCKS = (
    placed("user", "text", text="hello")
    | placed("user", "refusal", refusal="no")
    | placed("media", "image_url", "input_audio", "file")
)
HOSTED_RESULTS = ("web_search", "web_fetch", "advisor", "tool_search", "mcp")
HOSTED_RESULTS += ("code_execution", "bash_code_execution", "text_editor_code_execution")
CLAUDE_BLOCKS = (
    placed("user", "text", text="hello")
    | placed("user", "search_result", content=[{"type": "text", "text": "found"}])
    | placed("media", "image", "document", source=IMAGE)
    | placed("reasoning", "thinking", "redacted_thinking")
    | placed("tool_calls", "tool_use", "server_tool_use", "mcp_tool_use")
    | placed("tool_outputs", "tool_result", *(f"{name}_tool_result" for name in HOSTED_RESULTS))
    | placed("tool_definitions", "mcp_tool_listing", tools=LISTING)
    | placed("tool_definitions", "tool_addition", tool={"type": "tool_definition", "definition": LISTING[0]})
    | placed("other", "tool_removal", "tool_reference", "compaction", "fallback", "container_upload", "browser_state")
)
GEMINI_PARTS = {
    "text": ("user", "hello"),
    "thought": ("reasoning", True),
    "audio_transcription": ("user", {"text": "hello"}),
    "inline_data": ("media", {"mime_type": "image/png", "data": "AAAA"}),
    "file_data": ("media", {"mime_type": "video/mp4", "file_uri": "gs://b/v"}),
    "function_call": ("tool_calls", {"name": "ask"}),
    "executable_code": ("tool_calls", {"code": "1"}),
    "tool_call": ("tool_calls", {"tool_type": "URL_CONTEXT"}),
    "function_response": ("tool_outputs", {"name": "ask"}),
    "code_execution_result": ("tool_outputs", {"output": "1"}),
    "tool_response": ("tool_outputs", {"tool_type": "URL_CONTEXT"}),
}
# These only say something about another field of their part.
GEMINI_NOTES = {"thought_signature", "media_resolution", "media_processing"}
GEMINI_NOTES |= {
    f"{kind}_metadata" for kind in ("part", "video", "speech", "document", "spreadsheet", "audio", "image")
}


def members(annotation):
    """The classes and the literal values in a type, through unions and lists."""
    if get_origin(annotation) in (Annotated, Required):
        return members(get_args(annotation)[0])
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    if arguments := get_args(annotation):
        return [member for argument in arguments for member in members(argument)]
    return [annotation] if typing.is_typeddict(annotation) or hasattr(annotation, "__annotations__") else []


def field(cls, name):
    if issubclass(cls, pydantic.BaseModel):
        return cls.model_fields[name].annotation if name in cls.model_fields else None
    return typing.get_type_hints(cls).get(name)


def classes(*unions):
    return [member for union in unions for member in members(union) if isinstance(member, type)]


def type_names(*unions):
    return {name for cls in classes(*unions) for name in members(field(cls, "type"))}


def fields_of(unions, types, name):
    """The types of that field, in the members that have one of those types or have none."""
    return [field(cls, name) for cls in classes(*unions) if set(members(field(cls, "type")) or [None]) & types]


ITEMS = (
    responses.ResponseInputItem,
    responses.ResponseOutputItem,
    openai_beta.BetaResponseInputItem,
    openai_beta.BetaResponseOutputItem,
)
BLOCKS = (
    claude.ContentBlockParam,
    claude.ContentBlock,
    claude_beta.BetaContentBlockParam,
    claude_beta.BetaContentBlock,
)


def category_of(dialect, item):
    return dialects.by_name(dialect).item(item)[0].category


def test_responses_items():
    assert type_names(*ITEMS) == set(RESPONSES_ITEMS)
    for category, item in RESPONSES_ITEMS.values():
        assert category_of("responses", item) == category, item


def test_responses_content():
    said = fields_of(ITEMS, {"message", "agent_message"}, "content")
    returned = fields_of(ITEMS, {"function_call_output", "custom_tool_call_output", "computer_call_output"}, "output")
    assert type_names(*said, *returned) == set(RESPONSES_BLOCKS)
    for category, block in RESPONSES_BLOCKS.values():
        assert category_of("responses", {"role": "user", "content": [block]}) == category, block


def test_chat_content_and_roles():
    messages = [chat.ChatCompletionMessageParam]
    assert type_names(*fields_of(messages, {None}, "content")) == set(CHAT_BLOCKS)
    for category, block in CHAT_BLOCKS.values():
        assert category_of("chat", {"role": "user", "content": [block]}) == category, block
    roles = [role for annotation in fields_of(messages, {None}, "role") for role in members(annotation)]
    assert {role: category_of("chat", {"role": role, "content": "hello"}) for role in roles} == {
        "developer": "instructions",
        "system": "instructions",
        "user": "user",
        "assistant": "assistant",
        "tool": "tool_outputs",
        "function": "tool_outputs",
    }
    assert type_names(chat.ChatCompletionMessageToolCallUnionParam) == {"function", "custom"}


def test_anthropic_blocks():
    assert type_names(*BLOCKS, *fields_of(BLOCKS, {"tool_result"}, "content")) == set(CLAUDE_BLOCKS)
    for category, block in CLAUDE_BLOCKS.values():
        assert category_of("anthropic", {"role": "user", "content": [block]}) == category, block


def test_what_anthropics_hosted_tools_return():
    """A result that can hold media or a cipher needs code of its own, and any other counts as its JSON."""
    returned = type_names(*fields_of(BLOCKS, {f"{name}_tool_result" for name in HOSTED_RESULTS}, "content"))
    with_code = {"text", "image", "web_fetch_result", "advisor_result", "tool_search_tool_search_result"}
    with_code |= {"text_editor_code_execution_view_result"}
    with_cipher = {"web_search_result", "advisor_redacted_result", "encrypted_code_execution_result"}
    as_json = {"code_execution_result", "bash_code_execution_result"}
    as_json |= {"text_editor_code_execution_create_result", "text_editor_code_execution_str_replace_result"}
    assert {name for name in returned if not name.endswith("_error")} == with_code | with_cipher | as_json


def test_anthropics_passes():
    assert type_names(claude_beta.BetaIterationsUsage) == {
        "message",
        "compaction",
        "advisor_message",
        "fallback_message",
    }


def test_gemini_parts():
    assert set(google.Part.model_fields) == set(GEMINI_PARTS) | GEMINI_NOTES
    for name, (category, value) in GEMINI_PARTS.items():
        assert category_of("gemini", {"parts": [{name: value}]}) == category, name


@pytest.mark.parametrize(
    ("dialect", "union", "own"),
    [
        ("responses", responses.Tool, {"function", "custom", "namespace"}),
        ("chat", chat.ChatCompletionToolUnionParam, {"function", "custom"}),
        ("anthropic", claude_beta.BetaToolUnionParam, {"custom"}),
    ],
)
def test_any_other_tool_is_hosted_and_keeps_its_type_and_settings(dialect, union, own):
    names = type_names(union)
    assert own <= names
    for name in names - own:
        tool = {"type": name, "setting": 1}
        [part] = dialects.by_name(dialect).definitions(tool)
        assert (part.category, part.origin, part.form, part.content.value) == (
            "tool_definitions",
            "provider",
            name,
            tool,
        )


def test_geminis_hosted_tools():
    for name, about in google.Tool.model_fields.items():
        if name != "function_declarations":
            [part] = dialects.by_name("gemini").definitions({name: {"setting": 1}})
            assert (part.origin, part.form, part.content.value) == (
                "provider",
                about.alias,
                {about.alias: {"setting": 1}},
            )
