import base64
import hashlib
import inspect
import json
import typing
from pathlib import Path

import ctok
import pytest
from tiktoken_ext import openai_public

from agent_footprint.tokens import counting
from agent_footprint.tokens.counting import count
from agent_footprint.tokens.families import family_of

SOURCE = inspect.getsource(typing)[20_000:60_000]
PROSE = " ".join(Path(counting.VOCABULARY.with_name("LICENSE")).read_text().split()[:110] + inspect.__doc__.split())
ROWS = [{"id": n * 7919, "title": f"Order {n}", "price": n * 1.25, "tags": ["new", "paid"]} for n in range(80)]


@pytest.fixture
def official(monkeypatch):
    """tiktoken's own definition of the encoding, with the hash that it expects in place of the download."""
    monkeypatch.setattr(openai_public, "load_tiktoken_bpe", lambda url, expected_hash: expected_hash)
    return openai_public.o200k_base()


def test_the_vocabulary_and_pattern_are_tiktokens(official):
    data = counting.VOCABULARY.read_bytes()
    assert hashlib.sha256(data).hexdigest() == official["mergeable_ranks"]
    assert official["pat_str"] == counting.PATTERN
    assert list(map(int, data.split()[1::2])) == list(range(199_998))


@pytest.mark.parametrize(("text", "tokens"), [("", 0), ("hello world", 2), ("<|endoftext|>", 7), ("a\ud800b", 3)])
def test_counts(text, tokens):
    assert count(text) == tokens


def test_slicing_changes_no_count():
    text = SOURCE * 5
    assert count(text) == len(counting._encoding().encode_ordinary(text))


@pytest.mark.parametrize("unit", [" ", " \t", "a", "-", "\ud800", "<|endoftext|>"])
def test_pathological_text_is_counted_in_bounded_slices(unit, monkeypatch):
    encode, lengths = counting._encoding().encode_ordinary, []
    monkeypatch.setattr(counting._encoding(), "encode_ordinary", lambda text: lengths.append(len(text)) or encode(text))
    text = unit * (1_000_000 // len(unit))
    assert 0 < count(text) <= len(text)
    assert max(lengths) <= 16_384
    assert sum(lengths) == len(text)


@pytest.mark.parametrize(("model", "version"), [("claude-sonnet-4-5", "3.0"), ("claude-opus-4-8", "4.8")])
@pytest.mark.parametrize(
    "text",
    [SOURCE[:12_000], PROSE, json.dumps(ROWS), json.dumps(ROWS, indent=2), base64.b64encode(SOURCE[:3000].encode())],
    ids=["code", "prose", "json", "pretty", "base64"],
)
def test_long_text_is_near_an_independent_reconstruction_of_claudes_tokenizer(text, model, version):
    text, tolerance = (text.decode(), 0.25) if isinstance(text, bytes) else (text, 0.12)
    assert family_of("anthropic", model).tokenizer.count(text) == pytest.approx(
        ctok.token_count(text, version), rel=tolerance
    )


def test_gemini_spends_a_token_on_each_digit():
    assert family_of("gemini", "gemini-2.5-pro").tokenizer.count("1234567890" * 30) == pytest.approx(300, rel=0.1)
