import pytest

from tests.support.synthetic import answer, ask, column, flow, run_of, user

CODEX, CLAUDE = {"user-agent": "codex_cli_rs/0"}, {"user-agent": "claude-cli/2"}


@pytest.mark.parametrize(
    ("headers", "model", "size", "window"),
    [
        (CODEX, "gpt-5.4", 235_000, 258_400),
        (CODEX, "gpt-6.1-sol", 235_000, 475_000),
        (CODEX, "gpt-5.4", 600_000, 1_050_000),  # the user must have raised it
        (CODEX, "gpt-4o", 1000, 128_000),
        ({}, "gpt-5.4", 235_000, 1_050_000),
        (CLAUDE, "claude-opus-4-6", 150_000, 200_000),
        (CLAUDE | {"anthropic-beta": "a,context-1m-2025-08-07"}, "claude-sonnet-4-5", 150_000, 1_000_000),
        (CLAUDE, "claude-opus-4-6", 250_000, 1_000_000),
        (CLAUDE, "claude-opus-5-6", 1000, 1_000_000),
    ],
)
def test_the_window_is_the_one_that_the_client_works_to(tmp_path, headers, model, size, window):
    requests = run_of(tmp_path, flow(ask(user("go"), model=model), answer(usage=size), headers=headers)).requests
    assert column(requests, "context_window") == [window]
    assert column(requests, "reported_window_share") == [size / window]
