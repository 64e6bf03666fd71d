"""MCP servers as clients' config files and a probe's scenario file list them."""

from typing import Annotated, Any, Self

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, model_validator


def _scalar_as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool | int | float) else value


Text = Annotated[str, BeforeValidator(_scalar_as_text)]


class ServerEntry(BaseModel):
    """One server in a config file. Keys that only its own client needs are ignored."""

    type: str | None = None
    command: str | None = None
    args: list[Text] | None = None
    env: dict[str, Text] | None = None
    cwd: str | None = None
    url: str | None = Field(None, validation_alias=AliasChoices("url", "httpUrl", "serverUrl"))
    headers: dict[str, Text] | None = Field(None, validation_alias=AliasChoices("headers", "http_headers"))
    env_http_headers: dict[str, str] = Field(default_factory=dict)
    bearer_token_env_var: str | None = None
    enabled: bool = True
    disabled: bool = False
    enabled_tools: list[str] | None = None
    disabled_tools: list[str] | None = None

    @property
    def active(self) -> bool:
        return self.enabled and not self.disabled

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if self.active and bool(self.command) == bool(self.url):
            raise ValueError("give either `command` or `url`")
        return self


class ServerConfig(BaseModel):
    """A client's config file, of which only the servers are read."""

    servers: dict[str, ServerEntry] = Field(validation_alias=AliasChoices("mcpServers", "mcp_servers", "servers"))
