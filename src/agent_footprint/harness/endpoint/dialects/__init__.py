"""Neutral answers in each provider's wire format, under the names that the package `dialects` uses."""

from . import anthropic, chat, gemini, responses
from .base import ReplyWriter

REPLY_WRITERS: dict[str, ReplyWriter] = {"responses": responses, "chat": chat, "anthropic": anthropic, "gemini": gemini}
