"""What a release made public stays as it was. Additions are free."""

import json
from pathlib import Path

import pytest

from tests.released.surface import SECTIONS

RELEASES = {path.stem: json.loads(path.read_text()) for path in sorted(Path(__file__).parent.glob("*.json"))}
# It is null where the OS allows no network namespace.
MAY_BE_NULL = "os_egress_containment"


def broken_promises(released, current):
    broken = []
    for name, promised in released.items():
        if name not in current:
            broken.append(f"{name} is gone")
        elif promised is None or (name.endswith(MAY_BE_NULL) and current[name] is None):
            continue  # only the key is promised
        elif current[name] != promised:
            broken.append(f"{name} was {promised!r} and is {current[name]!r}")
    return broken


@pytest.mark.parametrize("section", [name for name in SECTIONS if name != "required_parameters"])
def test_nothing_released_is_removed_or_changed(section, tmp_path):
    current = SECTIONS[section](tmp_path)
    for release in RELEASES.values():
        assert release[section]
        assert broken_promises(release[section], current) == []


@pytest.mark.parametrize("version", RELEASES)
def test_a_released_command_requires_nothing_new(version, tmp_path):
    release = RELEASES[version]
    new = SECTIONS["required_parameters"](tmp_path).keys() - release["required_parameters"].keys()
    assert [name for name in new if name.rpartition(" ")[0] in release["commands"]] == []


def test_the_comparison_allows_only_additions():
    released = {"kept": "number", "retyped": "number", "emptied": "string", "removed": None}
    current = {"kept": "number", "retyped": "string", "emptied": None, "added": "string"}
    assert [line.split()[0] for line in broken_promises(released, current)] == ["retyped", "emptied", "removed"]
    assert "0.1.0" in RELEASES
