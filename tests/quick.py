"""The pytest plugin of `make test-quick`. It leaves out each test that starts a real program, marked or not."""

import gc
import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

_TESTS = Path(__file__).parent
_EXAMPLES = 6
# Python, mitmdump, the clients and the servers. A small tool of the system's, such as git, starts at once.
_SLOW_PROGRAMS = (sys.prefix + os.sep, f"{_TESTS.parent / '.cache'}{os.sep}")


def pytest_configure():
    sys.addaudithook(_skip_at_a_slow_program)


def pytest_sessionstart():
    settings.register_profile("quick", settings.default, max_examples=_EXAMPLES)
    settings.load_profile("quick")


def pytest_ignore_collect(collection_path):
    return True if collection_path == _TESTS / "e2e" else None


def pytest_collection_modifyitems(config, items):
    slow = {item for item in items if item.get_closest_marker("slow") or "browser" in item.fixturenames}
    config.hook.pytest_deselected(items=list(slow))
    items[:] = [item for item in items if item not in slow]
    gc.freeze()  # or each collection would walk all that the test modules imported


def _skip_at_a_slow_program(event, arguments):
    # Outside a test, it is pytest that starts its own workers.
    if event != "subprocess.Popen" or "PYTEST_CURRENT_TEST" not in os.environ:
        return
    if os.fsdecode(arguments[0]).startswith(_SLOW_PROGRAMS):
        pytest.skip("it starts a real program")
