#!/usr/bin/env python
"""Fit the constants of the token estimate to what providers reported, and say how near the estimate comes.

usage: scripts/fit-tokens.py [--tokenizers [--text FILE]...] SOURCE...

A SOURCE is a capture, a session log, a folder of them, or a corpus: a file of JSON lines, named *.jsonl.gz or
*.jsonl.xz, each with `source` (its session), `url`, `status`, `request`, `response` and `response_type`. A line whose
`whole` is false was shortened by its publisher, and is left out.

The script changes no file. With --tokenizers it prints the weights for tokens/tokenizers.py; copy them in first.
Without it, it prints each constant of tokens/families.py and tokens/hosted.py that the sources would move.
"""

import gzip
import json
import lzma
import statistics
import tempfile
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path

import click
import ctok
import numpy as np
from mitmproxy import connection, http, io

from agent_footprint.analysis.query import read_profile
from agent_footprint.session.session import family_for
from agent_footprint.tokens import tokenizers
from agent_footprint.tokens.counting import count
from agent_footprint.tokens.estimate import Totals, estimate
from agent_footprint.tokens.meter import Measure, part_tokens

LARGE = 5000  # tokens
LARGE_GROWTH = 1000
FOLDS = 5
MANY_VENDORS = "open"  # each has a template of its own, so no fit to a few of them holds for the rest
# Those that no provider documents, and that every family of a group shares. A call and its output always come
# together, so `output` stays as it is and `call` takes up the rest. A one-word request shows `message` and `priming`.
CONSTANTS = (
    "assistant", "definition", "grammar", "late_tool_prompt", "call", "argument", "parallel",
    "sealed_envelope", "sealed_rate", "thinking_prompt.enabled", "thinking_prompt.adaptive", "hosted.web_search",
    "hosted.code_interpreter", "hosted.code_execution", "hosted.memory",
)  # fmt: skip
CTOK_VERSIONS = {"CLAUDE_3": "3.0", "CLAUDE_4_7": "4.8"}
WEIGHTS = 12  # each costs a pass over every text that is counted
PIECE_CHARACTERS = 3000
PIECES_PER_SOURCE = 70


@dataclass(frozen=True)
class Remembering:
    """A tokeniser that counts each text once, and keeps the texts."""

    tokenizer: tokenizers.Tokenizer
    counts: dict

    def count(self, text):
        if text not in self.counts:
            self.counts[text] = self.tokenizer.count(text)
        return self.counts[text]


REMEMBERING = {
    id(each): Remembering(each, {}) for each in vars(tokenizers).values() if isinstance(each, tokenizers.Tokenizer)
}


class Sample:
    """A request that the source holds whole, with its reported size."""

    def __init__(self, step, session):
        self.source, self.reported, self.options = step.call.capture, step.reply.context_tokens, step.request.options
        self.family = family_for(step)
        self.piles = [with_contents(top, session) for top in (step.context.preamble, step.context.history)]
        has_media = any(content.media for pile in self.piles for _, content in pile)
        # Media follow published rules, and the prompt for a hosted tool search comes and goes with what is loaded.
        self.is_plain = not has_media and not any(part.deferred for part in step.request.tools)

    def estimate(self, changes):
        """The product's own sum, with each constant in `changes` raised by that much."""
        family = replace(self.family, tokenizer=REMEMBERING[id(self.family.tokenizer)])
        for name, change in changes.items():
            family = raised(family, name, change)
        totals = [Totals(), Totals()]
        for index, pile in enumerate(self.piles):
            for part, content in pile:
                sealed = family.sealed_tokens(content.opaque_bytes) if part.category == "tool_calls" else 0
                totals[index] = totals[index].plus(part, Measure(part_tokens(part, content, family), sealed))
        return sum(estimate(*totals, self.options, family))


def with_contents(span, session):
    parts = []
    while span:
        if not span.part.is_hidden:
            parts.append(span.part)
        span = span.below
    parts.reverse()
    return list(zip(parts, session.texts.contents(parts), strict=True))


def value_of(family, name):
    field, _, key = name.partition(".")
    return getattr(family, field).get(key, 0) if key else getattr(family, field)


def raised(family, name, change):
    field, _, key = name.partition(".")
    value = value_of(family, name) + change
    return replace(family, **{field: getattr(family, field) | {key: value} if key else value})


def write_corpus(corpus, folder):
    """One capture for each session."""
    sessions = defaultdict(list)
    with (lzma if corpus.suffix == ".xz" else gzip).open(corpus) as lines:
        for row in map(json.loads, lines):
            if row.get("whole", True) and row["response"] not in ("", "null"):
                sessions[row["source"].partition("#")[0]].append(row)
    for number, rows in enumerate(sessions.values()):
        with (folder / f"{number}.flow").open("wb") as file:
            for row in rows:
                client = connection.Client(peername=("127.0.0.1", 1), sockname=("127.0.0.1", 2), timestamp_start=0)
                flow = http.HTTPFlow(client, connection.Server(address=None))
                flow.request = http.Request.make("POST", row["url"], json.dumps(row["request"]))
                headers = {"content-type": row["response_type"]}
                flow.response = http.Response.make(row["status"], row["response"].encode(), headers)
                io.FlowWriter(file).add(flow)
    return folder


def samples_of(session):
    whole = [Sample(step, session) for step in session.steps if step.is_whole and step.reply.context_tokens]
    return [sample for sample in whole if sample.is_plain]


def least_absolute(design, target, weights, pull):
    """The solution with the least weighted absolute error, so that a few odd rows do not sway it.

    `pull` is what moving each unknown by 1 must gain, so that an unknown which the rows say nothing of stays at 0.
    """
    unknowns = design.shape[1]
    design = np.vstack([design * weights[:, None], np.eye(unknowns) * pull])
    target = np.concatenate([target * weights, np.zeros(unknowns)])
    scale = np.ones(len(target))
    for _ in range(200):
        solution = np.linalg.lstsq(design * scale[:, None], target * scale, rcond=None)[0]
        scale = 1 / np.sqrt(np.maximum(abs(design @ solution - target), 1e-4))
    return solution


def folds_of(sources):
    """Whole sessions are held out together, as their requests repeat each other."""
    numbers = {source: number for number, source in enumerate(dict.fromkeys(sources))}
    return np.array([numbers[source] % FOLDS for source in sources])


def fit_group(samples):
    """Each constant's change, and each sample's estimate from a fit that did not see its session."""
    reported = np.array([sample.reported for sample in samples], float)
    now = np.array([sample.estimate({}) for sample in samples], float)
    used = [name for name in CONSTANTS if value_of(samples[0].family, name)]  # 0: the family has no such thing
    slopes = {name: (np.array([sample.estimate({name: 50}) for sample in samples]) - now) / 50 for name in used}
    names = [name for name in used if slopes[name].any()]
    if not names:
        return {}, now, now
    design = np.column_stack([slopes[name] for name in names])
    weights = 1 / np.sqrt(reported)  # small requests show the framing exactly, and large ones matter more
    # A constant moves only as far as the evidence for it outweighs that of its weightiest single session.
    sources = np.array([sample.source for sample in samples])
    evidence = [abs(design[sources == source] * weights[sources == source, None]).sum(0) for source in set(sources)]
    changes = least_absolute(design, reported - now, weights, pull=1.01 * np.max(evidence, axis=0))

    # For the held-out figure each fold starts from nothing, since today's constants have seen every session.
    values = np.array([value_of(samples[0].family, name) for name in names])
    bare, held_out = now - design @ values, np.zeros(len(samples))
    folds = folds_of([sample.source for sample in samples])
    for fold in set(folds):
        seen = folds != fold
        solution = least_absolute(design[seen], (reported - bare)[seen], weights[seen], pull=0.0005)
        held_out[~seen] = bare[~seen] + design[~seen] @ solution
    return dict(zip(names, changes, strict=True)), now, held_out


def describe(reported, estimates):
    errors = abs(estimates - reported) / reported
    weighted = abs(estimates - reported).sum() / reported.sum()
    return f"median {statistics.median(errors):.1%}, p90 {np.quantile(errors, 0.9):.1%}, weighted {weighted:.1%}"


def fit_constants(samples):
    groups = defaultdict(list)
    for sample in samples:
        groups[sample.family.group].append(sample)
    for group, members in sorted(groups.items()):
        changes, now, held_out = fit_group(members)
        reported = np.array([sample.reported for sample in members], float)
        print(group)
        for size, chosen in (("large", reported > LARGE), ("small", reported <= LARGE)):
            if chosen.any():
                sessions = len({sample.source for sample, is_in in zip(members, chosen, strict=True) if is_in})
                print(f"  {chosen.sum()} {size} requests in {sessions} sessions, up to {reported[chosen].max():,.0f}")
                print(f"    now:      {describe(reported[chosen], now[chosen])}")
                print(f"    held out: {describe(reported[chosen], held_out[chosen])}")
        for name, change in changes.items():
            value = value_of(members[0].family, name)
            fitted = max(value + round(change), 0)
            if fitted != value and group != MANY_VENDORS:
                print(f"  {name}: {value} -> {fitted}")


def check_growth(profile):
    """A log lacks part of each context, but what a request adds can still be set against its reported growth."""
    pairs = defaultdict(list)
    for step, use in zip(profile.steps, profile.caches, strict=True):
        before = step.baseline
        if step.request.omitted and use.extends and before.reply.context_tokens and step.reply.context_tokens:
            growth = step.reply.context_tokens - before.reply.context_tokens
            if growth > LARGE_GROWTH:
                pairs[family_for(step).group].append((growth, step.estimate - before.estimate))
    for group, found in sorted(pairs.items()):
        print(f"{group}, growth of {len(found)} requests in logs: {describe(*np.array(found, float).T)}")


def texts_of(session, samples):
    """What the sessions hold, and the definitions as Claude is shown them, each with its source."""
    texts = {}
    for step in session.steps:
        parts = [span.part for span in step.context.entered_history]
        for content in session.texts.contents(parts):
            texts.setdefault(content.text, step.call.capture)
    for sample in samples:
        sample.estimate({})
        for text in REMEMBERING[id(sample.family.tokenizer)].counts:
            texts.setdefault(text, sample.source)
    return texts


def pieces_of(texts):
    """ctok is slow, so each source gives a bounded number of pieces, chosen evenly."""
    by_source = defaultdict(list)
    for text, source in texts.items():
        pieces = (text[start : start + PIECE_CHARACTERS] for start in range(0, len(text), PIECE_CHARACTERS))
        by_source[source] += [piece for piece in pieces if len(piece) > 200]
    return {
        piece: source
        for source, pieces in by_source.items()
        for piece in pieces[:: len(pieces) // PIECES_PER_SOURCE + 1]
    }


def fit_tokenizer(name, texts):
    """Against ctok, which reconstructs Claude's tokenisers. Runs of byte classes are chosen one by one."""
    version = CTOK_VERSIONS[name]
    frame = ctok.token_count("a", version) - 1
    truth = np.array([ctok.token_count(text, version) - frame for text in texts], float)
    classes = [tokenizers.byte_classes(text) for text in texts]
    weights = 1 / np.sqrt(truth)

    @cache
    def column(run):
        return np.array([each.count(run) for each in classes] if run else [count(text) for text in texts], float)

    def solved(runs, rows=slice(None)):
        design = np.column_stack([column(run) for run in runs])
        solution = np.linalg.lstsq((design * weights[:, None])[rows], (truth * weights)[rows], rcond=None)[0]
        return solution, design @ solution

    candidates = [bytes(run) for length in (1, 2) for run in product(b"aA0 n.wW", repeat=length)]
    runs = [b""]  # stands for the o200k_base count
    for _ in range(WEIGHTS):
        runs.append(min(candidates, key=lambda run: (((solved([*runs, run])[1] - truth) * weights) ** 2).sum()))
    folds, held_out = folds_of(list(texts.values())), np.zeros(len(truth))
    for fold in set(folds):
        held_out[folds == fold] = solved(runs, folds != fold)[1][folds == fold]
    now = np.array([getattr(tokenizers, name).count(text) for text in texts])
    per_token, *rest = solved(runs)[0].round(3).tolist()
    print(f"{name} = Tokenizer({per_token}, {dict(zip(runs[1:], rest, strict=True))})")
    print(f"  {len(truth)} texts\n    now:      {describe(truth, now)}\n    held out: {describe(truth, held_out)}")


@click.command(help=__doc__)
@click.option("--tokenizers", "only_tokenizers", is_flag=True, help="Fit the weights of Claude's tokenisers.")
@click.option(
    "--text", "text_files", multiple=True, type=click.File(encoding="utf-8"), help="More text to fit them on."
)
@click.argument("sources", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def main(only_tokenizers, text_files, sources):
    with tempfile.TemporaryDirectory() as scratch:
        paths = []
        for source in sources:
            is_corpus = source.name.endswith((".jsonl.gz", ".jsonl.xz"))
            paths.append(write_corpus(source, Path(tempfile.mkdtemp(dir=scratch))) if is_corpus else source)
        profile = read_profile(paths)
        samples = samples_of(profile.session)
        if only_tokenizers:
            texts = pieces_of(texts_of(profile.session, samples) | {file.read(): file.name for file in text_files})
            for name in CTOK_VERSIONS:
                fit_tokenizer(name, texts)
        else:
            print(f"{len(samples)} of {len(profile.steps)} requests are whole and plain, and have a reported size")
            fit_constants(samples)
            check_growth(profile)


if __name__ == "__main__":
    main()
