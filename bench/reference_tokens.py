"""tiktoken's o200k_base, which the benchmarks time and the tests take for the truth."""

from binascii import a2b_base64
from functools import cache
from typing import Any
from unittest.mock import patch

from tiktoken import Encoding
from tiktoken_ext import openai_public

from agent_footprint.tokens.counting import VOCABULARY


def official_definition() -> dict[str, Any]:
    """With the hash that tiktoken expects of the vocabulary, in place of its download."""
    with patch.object(openai_public, "load_tiktoken_bpe", lambda url, expected_hash: expected_hash):
        return openai_public.o200k_base()


@cache
def reference_encoding() -> Encoding:
    # Each line is a token in base64 and its rank, and the ranks count up from 0.
    tokens = VOCABULARY.read_bytes().split()[::2]
    ranks = dict(zip(map(a2b_base64, tokens), range(len(tokens)), strict=True))
    return Encoding("o200k_base", pat_str=official_definition()["pat_str"], mergeable_ranks=ranks, special_tokens={})
