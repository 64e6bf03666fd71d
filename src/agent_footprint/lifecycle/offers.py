"""Copying what an agent says about itself and its session into the record."""

from typing import Any

from acp.schema import (
    AgentCapabilities,
    InitializeResponse,
    LoadSessionResponse,
    NewSessionResponse,
    SessionConfigOptionSelect,
    SessionConfigSelectGroup,
)

from ..formats.lifecycle_matrix import AgentInfo, Attempt
from ..wire.values import as_name

# The published matrix has these two, which the protocol has since dropped.
_RETIRED_CAPABILITIES = {"nes": None, "position_encoding": None}


def note_agent(attempt: Attempt, hello: InitializeResponse) -> None:
    attempt.protocol_version = hello.protocol_version
    attempt.auth_methods = [method.id for method in hello.auth_methods or ()]
    capabilities = (hello.agent_capabilities or AgentCapabilities()).model_dump(mode="json")
    attempt.capabilities = _RETIRED_CAPABILITIES | _without_meta(capabilities)
    if info := hello.agent_info:
        attempt.agent_info = AgentInfo(name=info.name, title=info.title, version=info.version)
    attempt.agent_version = info.version if info else as_name((hello.field_meta or {}).get("agentVersion"))


def note_session(attempt: Attempt, session: NewSessionResponse | LoadSessionResponse) -> None:
    attempt.session_created = True
    if session.modes:
        attempt.session_modes = [mode.id for mode in session.modes.available_modes]
        attempt.selected_mode = session.modes.current_mode_id
    for option in session.config_options or ():
        attempt.config_categories.append(as_name(option.category))
        if option.category == "model" and isinstance(option, SessionConfigOptionSelect):
            attempt.selected_model = option.current_value
            for entry in option.options:
                choices = entry.options if isinstance(entry, SessionConfigSelectGroup) else [entry]
                attempt.model_choices += [choice.value for choice in choices]


def _without_meta(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        name: _without_meta(value) if isinstance(value, dict) else value
        for name, value in fields.items()
        if name != "field_meta"
    }
