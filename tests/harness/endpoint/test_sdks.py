"""The official SDKs as judges of each dialect. Where an SDK can validate responses strictly, it does."""

import asyncio

import agents
import anthropic
import openai
import pytest
from google import genai
from google.genai import errors as genai_errors
from pydantic import BaseModel

from agent_footprint.harness.endpoint import Answer, Endpoint, ScriptedCall, ScriptStep, StepwiseScript, WantedCall

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
HELLO = [{"role": "user", "content": "Hello"}]
CITIES = [{"city": "Oslo"}, {"city": "Köln"}]
ARGUMENTS = ['{"city":"Oslo"}', '{"city":"K\\u00f6ln"}']
streaming = pytest.mark.parametrize("stream", [False, True], ids=["json", "sse"])


class Verdict(BaseModel):
    title: str
    score: int


@pytest.fixture
def endpoint():
    first = ScriptStep(
        [WantedCall("weather", city) for city in CITIES], Answer(["Let me ", "look."], reasoning="Two cities.")
    )
    with Endpoint(StepwiseScript(first, "Cold.")) as endpoint:
        yield endpoint


def openai_client(endpoint, kind=openai.OpenAI):
    return kind(base_url=f"{endpoint.url}/v1", api_key="made-up", max_retries=0, _strict_response_validation=True)


def anthropic_client(endpoint):
    return anthropic.Anthropic(
        base_url=endpoint.url, api_key="made-up", max_retries=0, _strict_response_validation=True
    )


def gemini_client(endpoint):
    return genai.Client(api_key="made-up", vertexai=False, http_options={"base_url": endpoint.url})


@streaming
def test_responses(endpoint, stream):
    def create(**request):
        if not stream:
            return client.responses.create(model="m", **request)
        with client.responses.stream(model="m", **request) as events:
            return events.get_final_response()

    with openai_client(endpoint) as client:
        first = create(input="Hello", tools=[{"type": "function", "name": "weather", "parameters": SCHEMA}])
        assert [item.type for item in first.output] == ["reasoning", "message", "function_call", "function_call"]
        assert (first.output_text, [call.arguments for call in first.output[2:]]) == ("Let me look.", ARGUMENTS)
        outputs = [{"type": "function_call_output", "call_id": c.call_id, "output": "-3"} for c in first.output[2:]]
        assert create(input=outputs, previous_response_id=first.id).output_text == "Cold."
    last = endpoint.requests[-1]
    assert (last.user_texts, [output.text for output in last.outputs]) == (("Hello",), ["-3", "-3"])


def test_responses_call_forms():
    calls = [
        ScriptedCall("a", {}, "mcp__x"),
        ScriptedCall("exec", "1 + 1", form="custom"),
        ScriptedCall("", {"query": "a"}, form="tool_search"),
    ]
    with Endpoint(StepwiseScript(Answer(calls=calls))) as endpoint, openai_client(endpoint) as client:
        events = list(client.responses.create(model="m", input="Hello", stream=True))
    namespaced, custom, search = events[-1].response.output
    assert (namespaced.namespace, custom.input, search.arguments) == ("mcp__x", "1 + 1", {"query": "a"})


def test_responses_over_a_websocket(endpoint):
    def create(**request):
        connection.response.create(model="m", **request)
        return next(event.response for event in connection if event.type == "response.completed")

    with openai_client(endpoint) as client, client.responses.connect() as connection:
        first = create(input="Hello")
        assert create(input="More", previous_response_id=first.id).output_text == "Cold."


@streaming
def test_chat(endpoint, stream):
    def create(messages):
        tools = [{"type": "function", "function": {"name": "weather", "parameters": SCHEMA}}]
        request = {"model": "m", "messages": messages, "tools": tools}
        if not stream:
            return client.chat.completions.create(**request)
        with client.chat.completions.stream(**request, stream_options={"include_usage": True}) as events:
            return events.get_final_completion()

    with openai_client(endpoint) as client:
        first = create(HELLO)
        message = first.choices[0].message
        assert (message.content, [call.function.arguments for call in message.tool_calls]) == (
            "Let me look.",
            ARGUMENTS,
        )
        assert first.usage.prompt_tokens == len(endpoint.log[0].raw) // 4
        outputs = [{"role": "tool", "tool_call_id": call.id, "content": "-3"} for call in message.tool_calls]
        assert create([*HELLO, message.to_dict(), *outputs]).choices[0].message.content == "Cold."


@streaming
def test_anthropic(endpoint, stream):
    def create(messages):
        tools = [{"name": "weather", "input_schema": SCHEMA}]
        request = {"model": "m", "max_tokens": 99, "messages": messages, "tools": tools}
        if not stream:
            return client.messages.create(**request)
        with client.messages.stream(**request) as events:
            return events.get_final_message()

    with anthropic_client(endpoint) as client:
        first = create(HELLO)
        thinking, text, *calls = first.content
        assert (thinking.thinking, text.text, first.stop_reason) == ("Two cities.", "Let me look.", "tool_use")
        assert [call.input for call in calls] == CITIES
        outputs = [{"type": "tool_result", "tool_use_id": call.id, "content": "-3"} for call in calls]
        history = [*HELLO, {"role": "assistant", "content": first.content}, {"role": "user", "content": outputs}]
        assert create(history).content[0].text == "Cold."


@streaming
def test_gemini(endpoint, stream):
    def send(message):
        chunks = chat.send_message_stream(message) if stream else [chat.send_message(message)]
        return [part for chunk in chunks for part in chunk.parts]

    with gemini_client(endpoint) as client:
        tools = [{"function_declarations": [{"name": "weather", "parameters_json_schema": SCHEMA}]}]
        chat = client.chats.create(model="m", config={"tools": tools})
        parts = send("Hello")
        assert [part.function_call.args for part in parts if part.function_call] == CITIES
        assert "".join(part.text or "" for part in parts if not part.thought) == "Let me look."
        # The SDK's own helper sends an output with no id.
        output = genai.types.Part.from_function_response(name="weather", response={"output": "-3"})
        assert send([output, output])[0].text == "Cold."


@streaming
def test_agents_sdk_runs_the_tools(endpoint, stream):
    cities = []

    @agents.function_tool
    def weather(city: str) -> str:
        cities.append(city)
        return "-3"

    async def run():
        async with openai_client(endpoint, openai.AsyncOpenAI) as client:
            agent = agents.Agent(name="a", tools=[weather], model=agents.OpenAIResponsesModel("m", client))
            config = agents.RunConfig(tracing_disabled=True)
            if not stream:
                return await agents.Runner.run(agent, "Hello", run_config=config)
            result = agents.Runner.run_streamed(agent, "Hello", run_config=config)
            async for _ in result.stream_events():
                pass
            return result

    assert (asyncio.run(run()).final_output, sorted(cities)) == ("Cold.", ["Köln", "Oslo"])


def test_a_requested_schema_is_met():
    with Endpoint() as endpoint, gemini_client(endpoint) as google:
        client = openai_client(endpoint)
        config = {"response_mime_type": "application/json", "response_schema": Verdict}
        parsed = [
            client.responses.parse(model="m", input="Hello", text_format=Verdict).output_parsed,
            client.chat.completions.parse(model="m", messages=HELLO, response_format=Verdict).choices[0].message.parsed,
            anthropic_client(endpoint)
            .messages.parse(model="m", max_tokens=9, messages=HELLO, output_format=Verdict)
            .parsed_output,
            google.models.generate_content(model="m", contents="Hello", config=config).parsed,
        ]
    assert parsed == [Verdict(title="Scripted", score=1)] * 4


def test_model_lists_and_token_counts_are_no_model_requests():
    with Endpoint(models=["a", "b"]) as endpoint, gemini_client(endpoint) as google:
        gpt, claude = openai_client(endpoint), anthropic_client(endpoint)
        assert [model.id for model in gpt.models.list()] == ["a", "b"]
        assert [model.id for model in claude.models.list()] == ["a", "b"]
        assert [model.name for model in google.models.list()] == ["models/a", "models/b"]
        assert gpt.models.retrieve("b").id == "b"
        counts = [
            gpt.responses.input_tokens.count(model="a", input="Hello").input_tokens,
            claude.messages.count_tokens(model="a", messages=HELLO).input_tokens,
            google.models.count_tokens(model="a", contents="Hello").total_tokens,
        ]
    assert counts == [len(served.raw) // 4 for served in endpoint.log[-3:]]
    assert endpoint.requests == []


def test_errors_are_each_sdks_own():
    with Endpoint(lambda incoming: Answer("Slow down.", status=429)) as endpoint, gemini_client(endpoint) as google:
        with pytest.raises(openai.RateLimitError, match="Slow down"):
            openai_client(endpoint).responses.create(model="m", input="Hello")
        with pytest.raises(anthropic.RateLimitError, match="Slow down"):
            anthropic_client(endpoint).messages.create(model="m", max_tokens=9, messages=HELLO)
        with pytest.raises(genai_errors.ClientError, match="RESOURCE_EXHAUSTED"):
            google.models.generate_content(model="m", contents="Hello")
