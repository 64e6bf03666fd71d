"""What the user of each client can change. Any other client, or an application, gets general advice."""

from .base.remedies import Remedies
from .claude.remedies import ClaudeRemedies
from .codex.remedies import CodexRemedies
from .gemini.remedies import GeminiRemedies
from .opencode.remedies import OpencodeRemedies

REMEDIES: tuple[Remedies, ...] = (ClaudeRemedies(), CodexRemedies(), GeminiRemedies(), OpencodeRemedies())
GENERAL = Remedies()


def remedies_for(client: str | None) -> Remedies:
    return next((each for each in REMEDIES if each.name == client), GENERAL)
