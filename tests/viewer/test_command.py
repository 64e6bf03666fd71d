"""`footprint view` as a process of its own."""

import json
import os
import signal
import subprocess
import sys
import time
from urllib.request import ProxyHandler, build_opener

from tests.support.invoke import footprint
from tests.support.session_logs import claude_session

# Says at its end whether the first screen needed pandas.
COMMAND = """
import atexit, signal, sys
from agent_footprint.cli import main
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
atexit.register(lambda: print("pandas" in sys.modules))
main()
"""


def test_it_opens_the_browser_on_the_own_logs_from_the_index_and_ends_on_ctrl_c(own_home, tmp_path):
    claude_session().save(own_home)
    report = json.loads(footprint("report", "--since", "all", "--json").stdout)
    opened, browser = tmp_path / "opened", tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > {opened}.new && mv {opened}.new {opened}\n')
    browser.chmod(0o700)

    argv, environment = (
        [sys.executable, "-c", COMMAND, "view", "--since", "all"],
        os.environ | {"BROWSER": str(browser)},
    )
    with subprocess.Popen(argv, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            catalog = json.load(build_opener(ProxyHandler({})).open(f"{url}answers/catalog"))["answer"]
            while not opened.exists():
                time.sleep(0.05)
        finally:
            process.send_signal(signal.SIGINT)
        stdout, stderr = process.communicate()

    assert opened.read_text().strip() == url
    assert [each["cost_usd"] for each in catalog["conversations"]] == [report["totals"]["cost_usd"]]
    assert (process.returncode, stdout, "Traceback" in stderr) == (0, "False\n", False)


def test_no_open_alone_is_refused_by_record(tmp_path):
    result = footprint("record", "-o", tmp_path / "run.flow", "--no-open")
    assert (result.exit_code, "--no-open goes with --view" in result.stderr) == (2, True)
