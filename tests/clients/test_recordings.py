"""What `--upstream` changes for each client. The real clients run in tests/e2e."""

import json
from pathlib import Path

import pytest

from agent_footprint import FootprintError
from agent_footprint.clients.base.upstream import Upstream
from agent_footprint.clients.recordings import recognise
from agent_footprint.recording import network

ANTHROPIC = Upstream.parse("https://api.anthropic.com")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def aimed(argv, upstream="https://gateway.test", **environment):
    client = recognise(argv, {"HOME": str(Path.cwd()), **environment})
    client.aim("PROXY", Upstream.parse(upstream))
    return client


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.mark.parametrize(
    ("upstream", "configured", "openai", "anthropic"),
    [
        ("https://gateway.test/", "https://elsewhere.test/x", "PROXY/v1", "PROXY"),
        ("https://gateway.test/team/v1/", "", "PROXY/team/v1", "PROXY/team"),
        ("https://gateway.test", "https://gateway.test/openai/", "PROXY/openai", "PROXY"),
    ],
)
def test_base_urls_keep_the_upstream_s_path(upstream, configured, openai, anthropic):
    variables = aimed(["python"], upstream, OPENAI_BASE_URL=configured).variables
    assert (variables["OPENAI_BASE_URL"], variables["ANTHROPIC_BASE_URL"]) == (openai, anthropic)


def test_one_provider_s_upstream_gets_no_other_provider_s_traffic():
    assert aimed(["python"], ANTHROPIC.origin).variables == {"ANTHROPIC_BASE_URL": "PROXY"}


def test_claude_code_keeps_deferring_its_tools(home):
    assert recognise(["/bin/claude"], {"HOME": str(home)}).keeps_base_url(ANTHROPIC)
    assert recognise(["npx"], {}).compensation(ANTHROPIC) == {"ENABLE_TOOL_SEARCH": "true"}
    assert recognise(["npx"], {"ENABLE_TOOL_SEARCH": "false"}).compensation(ANTHROPIC) == {}
    assert recognise(["npx"], {}).compensation(Upstream.parse("https://gateway.test")) == {}


def test_claude_s_own_settings_are_kept_and_stay_off_the_command_line(home):
    assert aimed(["claude", "-p", "Hi"]).command(home) == ["claude", "-p", "Hi"]
    given = {"model": "m", "env": {"ANTHROPIC_BASE_URL": "old", "ANTHROPIC_API_KEY": "k"}}
    _, option, rest = aimed(["claude", f"--settings={json.dumps(given)}", "-c"]).command(home)
    written = json.loads(Path(option.removeprefix("--settings=")).read_text())
    assert (written, rest) == ({"model": "m", "env": {"ANTHROPIC_BASE_URL": "PROXY", "ANTHROPIC_API_KEY": "k"}}, "-c")


def test_a_project_s_settings_are_overridden_but_give_the_proxy_no_route(home):
    write(home / ".claude/settings.local.json", '{"env": {"ANTHROPIC_BASE_URL": "x", "HTTPS_PROXY": "stranger.test"}}')
    client = aimed(["claude"])
    assert client.command(home)[1] == "--settings"
    assert network.existing_proxies(client.environment) == {}


@pytest.mark.parametrize(
    ("arguments", "override"),
    [
        (["exec"], 'model_providers.mine.base_url="PROXY/api"'),
        (["--profile", "work"], 'model_providers.office.base_url="PROXY/v1"'),
        (["exec", "--ignore-user-config"], 'openai_base_url="PROXY/v1"'),
    ],
)
def test_codex_gets_the_base_url_of_the_provider_in_use(home, arguments, override):
    config = 'model_provider = "mine"\nprofiles.work.model_provider = "office"\n'
    write(home / ".codex/config.toml", config + 'model_providers.mine.base_url = "https://gateway.test/api"')
    assert aimed(["codex", *arguments]).argv == ["codex", "-c", override, *arguments]


def test_our_override_for_codex_follows_the_user_s():
    own = ["codex", "exec", "-c", 'model_provider="x"']
    assert aimed([*own, "--", "-c"]).argv == [*own, "-c", 'model_providers.x.base_url="PROXY/v1"', "--", "-c"]


def test_opencode_s_provider_comes_from_its_arguments_or_its_config(home):
    with pytest.raises(FootprintError, match="-m PROVIDER/MODEL"):
        aimed(["opencode"])
    write(home / ".config/opencode/opencode.jsonc", '{\n  // "model": "old/m",\n  "model": "mine/m",\n}')
    for argv, provider in ((["opencode"], "mine"), (["opencode", "-m", "given/m"], "given")):
        content = aimed(argv, OPENCODE_CONFIG_CONTENT='{"share": "disabled"}').variables["OPENCODE_CONFIG_CONTENT"]
        assert json.loads(content) == {
            "share": "disabled",
            "provider": {provider: {"options": {"baseURL": "PROXY/v1"}}},
        }


@pytest.mark.parametrize(
    "config",
    [
        '{"agent": {"plan": {"model": "other/m"}}, "model": "mine/m"}',
        '{/* "model": "old/m", */ "$schema": "https://opencode.test/config.json", "model": "mine/m"}',
        '{"server": {"port": {env:PORT}}, "model": "{env:MODEL}"}',
        "",
    ],
)
def test_opencode_s_provider_is_that_of_its_default_model(home, config):
    write(home / "opencode.json", config)
    write(home / ".config/opencode/opencode.json", '{"model": "weaker/m"}' if config else '{"model": "mine/m"}')
    content = aimed(["opencode"], PORT="4096", MODEL="mine/m").variables["OPENCODE_CONFIG_CONTENT"]
    assert list(json.loads(content)["provider"]) == ["mine"]


def test_a_broken_config_of_opencode_is_named(home):
    write(home / "opencode.json", '{"model": ')
    with pytest.raises(FootprintError, match=r"opencode\.json is not valid JSON"):
        aimed(["opencode"])


def test_a_base_url_of_ours_bypasses_the_corporate_proxy():
    variables = network.direct_to_loopback({"HTTP_PROXY": "proxy.test:3128", "NO_PROXY": ".corp.test"})
    assert variables == {"no_proxy": ".corp.test,127.0.0.1", "NO_PROXY": ".corp.test,127.0.0.1"}


@pytest.mark.parametrize("own", [["-cmodel_provider=x"], ["-c=model_provider=x"], ["--config=model_provider=x"]])
def test_codex_s_override_in_each_spelling(own):
    assert aimed(["codex", *own]).argv == ["codex", *own, "-c", 'model_providers.x.base_url="PROXY/v1"']


@pytest.mark.parametrize("own", [["-c", "model_provider=ollama"], ["--oss"], ["--oss", "--local-provider=lmstudio"]])
def test_codex_s_local_providers_take_a_variable_and_no_override(own):
    client = aimed(["codex", *own])
    assert (client.argv, client.variables) == (["codex", *own], {"CODEX_OSS_BASE_URL": "PROXY/v1"})


def test_the_cas_in_the_user_s_tool_configs_stay_trusted(home):
    def certificate(name):
        return f"-----BEGIN CERTIFICATE-----\n{name}\n-----END CERTIFICATE-----"

    for name in ("ours", "git", "pip", "npm"):
        write(home / f"{name}.pem", certificate(name))
    write(home / ".gitconfig", '[http "https://git.test"]\n\tsslCAInfo = ~/git.pem\n')
    write(home / ".config/pip/pip.conf", f"[global]\r\ncert = {home}/pip.pem\r\n")
    write(home / ".npmrc", f'cafile="{home}/npm.pem"\n')
    variables = network.client_trust({"HOME": str(home), "PATH": ""}, home / "ours.pem", home)
    for name, variable in (("git", "GIT_SSL_CAINFO"), ("pip", "PIP_CERT"), ("npm", "npm_config_cafile")):
        bundle = Path(variables[variable]).read_text()
        assert certificate(name) in bundle
        assert certificate("ours") in bundle
