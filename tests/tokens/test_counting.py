import base64
import hashlib
import inspect
import json
import random
import typing
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ctok
import pytest

from agent_footprint.tokens import counting, tokenizers
from agent_footprint.tokens.counting import count
from agent_footprint.tokens.families import family_of
from bench.reference_tokens import official_definition, reference_encoding

SOURCE = inspect.getsource(typing)[20_000:60_000]
PROSE = " ".join(Path(counting.VOCABULARY.with_name("LICENSE")).read_text().split()[:110] + inspect.__doc__.split())
ROWS = [{"id": n * 7919, "title": f"Order {n}", "price": n * 1.25, "tags": ["new", "paid"]} for n in range(80)]


# One of each class that the encoding's pattern tells apart, and what it treats specially.
PIECES = [*" \t\n\r/'sStTdDlLmrevA1.-_\x0b\x1c\x85\xa0\u2028\u3000ǅʰ中é\u0301ſ²٣😀\0\ud83d\ude00"]
PIECES += ["'ll", "'RE", "<|endoftext|>"]


def test_the_vocabulary_is_tiktokens():
    data = counting.VOCABULARY.read_bytes()
    assert hashlib.sha256(data).hexdigest() == official_definition()["mergeable_ranks"]
    assert list(map(int, data.split()[1::2])) == list(range(199_998))


@pytest.mark.parametrize(("text", "tokens"), [("", 0), ("hello world", 2), ("<|endoftext|>", 7), ("a\ud800b", 3)])
def test_counts(text, tokens):
    assert count(text) == tokens


@pytest.mark.parametrize("tokenizer", [tokenizers.CLAUDE_3, tokenizers.CLAUDE_4_7, tokenizers.GEMINI])
def test_each_weight_counts_as_often_as_its_run_occurs(tokenizer):
    rng = random.Random(1)
    for text in [SOURCE, PROSE, *("".join(rng.choices([*PIECES, "aaa"], k=length)) for length in range(1, 200))]:
        classes = tokenizers.byte_classes(text)
        weighed = sum(weight * classes.count(run) for run, weight in tokenizer.weights.items())
        assert tokenizer._weighed(classes) == round(1000 * weighed)


def test_counts_are_tiktokens():
    rng = random.Random(1)
    texts = ["".join(rng.choices(PIECES, k=rng.choice([3, 10, 100]))) for _ in range(3000)]
    texts += [SOURCE * 5, PROSE, json.dumps(ROWS, indent=2), base64.b64encode(rng.randbytes(9000)).decode()]
    assert [text for text in texts if count(text) != len(reference_encoding().encode_ordinary(text))] == []


@pytest.mark.parametrize("unit", [" ", " \t", "a", "-", "\ud800", "<|endoftext|>"])
def test_pathological_text_is_counted_in_bounded_slices(unit, monkeypatch):
    count_slice, lengths = counting._COUNTER.count, []
    monkeypatch.setattr(counting._COUNTER, "count", lambda text: lengths.append(len(text)) or count_slice(text))
    text = unit * (1_000_000 // len(unit))
    assert 0 < count(text) <= len(text)
    assert max(lengths) <= 16_384
    assert sum(lengths) == len(text)


def test_the_librarys_memory_of_words_is_dropped_now_and_then(monkeypatch):
    tokenizer, loads = counting.load_vocabulary(), []
    monkeypatch.setattr(counting, "load_vocabulary", lambda: loads.append(1) or tokenizer)
    monkeypatch.setattr(counting, "_TOKENS_BEFORE_RELOAD", 5)
    counter = counting._Counter()
    assert [counter.count("hello world") for _ in range(7)] == [2] * 7
    assert len(loads) == 3


def test_threads_can_count_at_once():
    texts = [SOURCE[start:] for start in range(40)]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(count, texts)) == list(map(count, texts))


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
