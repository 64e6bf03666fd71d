"""What following a growing log keeps, so that a new request costs the same however long the log is."""

import pandas as pd

from agent_footprint.analysis.query import read_profile
from agent_footprint.analysis.watch import Watch
from agent_footprint.sources.log import LogSource
from tests.support.session_logs import claude_session, lines, text


def test_a_followed_log_has_the_figures_of_a_fresh_reading_and_is_not_read_again_for_its_text(tmp_path, monkeypatch):
    log = claude_session()
    path = log.save(tmp_path)
    watch = Watch([path], None)
    profile = watch.poll()
    profile.session.texts.read_ahead([span.part for span in profile.steps[-1].context.spans()])
    monkeypatch.delattr(LogSource, "contents_at")

    for number in range(3, 7):
        assert len(profile.requests) == number - 1
        written = len(log)
        log.user(f"Question {number}.")
        log.reply(f"msg_{number}", text("Done."), 3000 * number, requestId=f"req_{number}")
        with path.open("ab") as file:
            file.write(lines(log[written:]))
        profile = watch.poll()
        assert profile.session.texts.content(profile.steps[-1].context.history.part).text == f"Question {number}."
    pd.testing.assert_frame_equal(profile.requests, read_profile([path]).requests)
