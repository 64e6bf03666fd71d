"""`footprint show`: parts as the text that the model read, each under a line with its category and tokens."""

from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.text import Text

from ..analysis.lookup import CallAndOutputs
from ..escaping import as_read
from ..model import Part
from ..phrases import counted, qualified
from ..session.readable import readable
from ..session.session import Session, family_for
from ..session.spans import Span, length_up_to, totals_up_to
from ..session.tracker import Step
from .console import safe

_CATEGORY_STYLES = {"instructions": "magenta", "user": "green", "tool_definitions": "blue", "tool_outputs": "yellow"}


def show_request(session: Session, step: Step, console: Console) -> None:
    print_title(step, console)
    spans = step.context.spans()
    history_start = length_up_to(step.context.preamble)
    inherited = range(history_start, history_start + step.context.inherited)
    for index, (span, text) in enumerate(zip(spans, texts_of(session, spans), strict=True)):
        notes = ["held by the server"] if index in inherited else []
        print_rule(console, f"{index + 1}  {label(span, notes)}", span.part, span.measure.tokens)
        print_text(console, text)
    if note := unlisted_tokens(step):
        print_note(console, note, "dim")


def unlisted_tokens(step: Step) -> str | None:
    """Says why the parts do not add up to the estimate."""
    listed = totals_up_to(step.context.preamble).tokens + totals_up_to(step.context.history).tokens
    if step.estimate is None or step.estimate == listed:
        return None
    rest = step.estimate - listed
    what = "adds, such as a hidden tool prompt" if rest > 0 else "leaves out, such as earlier reasoning"
    return f"The estimate also has {rest:+,} tokens for what the provider {what}."


def show_call(session: Session, found: CallAndOutputs, console: Console) -> None:
    call, step, outputs = found
    assert call.part  # it was issued
    console.print(safe(f"{step.conversation} · call {call.ordinal} · {qualified(call.server, call.tool)}", "bold"))
    _print_part(session, call.part, step, "arguments", console)
    for (span, holder), text in zip(outputs.items(), texts_of(session, list(outputs)), strict=True):
        where = f"first in request {holder.ordinal}"
        if holder.conversation != step.conversation:
            where += f" of {holder.conversation}"
        print_rule(console, label(span, [where]), span.part, span.measure.tokens)
        print_text(console, text)
        for inner in span.part.nested:
            _print_part(session, inner, step, _named(inner), console)
    if not outputs:
        print_note(console, "No request holds an output of this call.", "dim")


def show_definitions(session: Session, found: Sequence[tuple[Part, Step]], console: Console) -> None:
    for part, step in found:
        notes = [part.name or "", step.request.client or "", f"request {step.ordinal} of {step.conversation}"]
        if part.deferred:
            notes.append("deferred")
        _print_part(session, part, step, " · ".join(note for note in notes if note), console)


def print_title(step: Step, console: Console) -> None:
    about = [step.kind, step.request.client, step.call.model]
    title = safe(f"{step.conversation} · request {step.ordinal}", "bold")
    console.print(title + safe("".join(f" · {word}" for word in about if word)))
    sizes = [] if step.estimate is None else [f"~{step.estimate:,} tokens estimated"]
    if step.reply.context_tokens is not None:
        sizes.append(f"{step.reply.context_tokens:,} reported")
    if step.call.http and step.call.http.scripted:
        sizes.append("scripted model")
    if sizes:
        console.print(safe("; ".join(sizes), "dim"))
    for words, colour in caveats(step):
        console.print(safe(words, colour))


def caveats(step: Step, *, quotes_error: bool = True) -> Iterator[tuple[str, str]]:
    """Where the parts are not just what the model read: a sentence, and its colour."""
    if not (step.has_context or step.request.problem):
        ending = f": {step.reply.error}" if quotes_error else "."
        yield f"The server refused to continue, so no model read this{ending}", "red"
    if step.request.omitted:
        yield f"The model also read what the log omits: {', '.join(step.request.omitted)}.", "yellow"
    if step.problem:
        yield f"Known only in part: {step.problem}.", "red"


def texts_of(session: Session, spans: Sequence[Span]) -> list[str]:
    parts = [span.part for span in spans]
    return list(map(readable, parts, session.texts.contents(parts)))


def label(span: Span, notes: Sequence[str] = ()) -> str:
    """The span's category, as the tables name it, and the tool that it concerns."""
    words = [_named(span.part)]
    if span.call and span.call.part:
        words = [f"{span.part.category} {qualified(span.call.server, span.call.tool)}", f"call {span.call.ordinal}"]
    if span.part.is_error:
        words.append("error")
    if span.part.truncated:
        words.append("cut")
    return " · ".join([*words, *notes])


def _named(part: Part) -> str:
    if part.category in ("tool_definitions", "tool_calls"):
        return f"{part.category} {qualified(part.server, part.tool)}"
    if part.category == "instructions" and part.role != "system":
        return f"instructions (as {part.role})"
    return f"other ({part.form})" if part.category == "other" and part.form else part.category


def _print_part(session: Session, part: Part, step: Step, title: str, console: Console) -> None:
    print_rule(console, title, part, session.measures([part], family_for(step))[0].tokens)
    print_text(console, readable(part, session.texts.content(part)))


def print_note(console: Console, note: str, style: str = "") -> None:
    """After an empty line."""
    console.print()
    console.print(safe(note, style))


def print_rule(console: Console, title: str, part: Part, tokens: int) -> None:
    print_heading(console, title, _CATEGORY_STYLES.get(part.category, "cyan"), f"~{counted(tokens, 'token')}")


def print_heading(console: Console, title: str, colour: str, size: str) -> None:
    left, right = safe(f" {title} ", f"bold {colour}"), f" {size}"
    line = "─" * max(console.width - left.cell_len - len(right) - 2, 2)
    console.print(Text.assemble(("\n──", "dim"), left, (line, "dim"), right), soft_wrap=True)


def print_text(console: Console, text: str, style: str = "") -> None:
    """Unwrapped, so that a line of the output is a line of the text."""
    if style:
        console.print(Text(as_read(text), style), soft_wrap=True)
    elif text:
        console.file.write(as_read(text) + "\n")  # rich would take seconds over a megabyte
