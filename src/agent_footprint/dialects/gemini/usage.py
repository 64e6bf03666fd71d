"""Gemini's usage object, and the searches that ground a reply."""

import re
from typing import Any

from ...model import Usage
from ...wire.values import Json, as_count, as_objects, total
from .contents import camel

# Docs, "Grounding with Google Search": these are billed for each grounded prompt, and later models for each query.
_BILLED_BY_PROMPT = re.compile(r"gemini-[12]\b")


def read_usage(usage: Json) -> Usage:
    usage = camel(usage)
    prompt, thoughts = as_count(usage.get("promptTokenCount")), as_count(usage.get("thoughtsTokenCount"))
    output = total(as_count(usage.get("candidatesTokenCount")), thoughts)
    stated = as_count(usage.get("totalTokenCount"))
    if prompt and stated:
        left = stated - prompt - (tool_prompt_tokens(usage) or 0)
        if thoughts is None and left > (output or 0):  # some servers show thinking only in the total
            thoughts, output = left - (output or 0), left
        elif thoughts and left >= thoughts and left + thoughts == output:  # and some count it within the candidates
            output = left
    return Usage(
        input_tokens=prompt,
        cached_tokens=as_count(usage.get("cachedContentTokenCount")),
        output_tokens=output,
        reasoning_tokens=thoughts,
        input_audio_tokens=_of_modality(usage.get("promptTokensDetails"), "AUDIO"),
        cached_audio_tokens=_of_modality(usage.get("cacheTokensDetails"), "AUDIO"),
        output_audio_tokens=_of_modality(usage.get("candidatesTokensDetails"), "AUDIO"),
        output_image_tokens=_of_modality(usage.get("candidatesTokensDetails"), "IMAGE"),
    )


def tool_prompt_tokens(usage: Json) -> int | None:
    """What hosted tools added to the input, which is counted apart from the prompt."""
    return as_count(camel(usage).get("toolUsePromptTokenCount"))


def billed_searches(queries: set[str], model: str | None) -> int:
    count = len(queries - {""})
    return min(count, 1) if _BILLED_BY_PROMPT.search(model or "") else count


def _of_modality(details: Any, modality: str) -> int | None:
    shares = [camel(share) for share in as_objects(details) if share.get("modality") == modality]
    return total(*(as_count(share.get("tokenCount")) for share in shares)) or None
