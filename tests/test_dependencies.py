"""Every import is of a declared dependency, and never of one that merely comes with another."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
OWN = {"agent_footprint", "bench", "demo", "tests"}
# Each is in the standard library of some of the Python versions that we support, and is imported only for those.
BY_VERSION = {"compression": None, "backports": "backports-zstd"}
DISTRIBUTIONS = packages_distributions()
# The extra that each part may rely on. The rest of the package gets none.
EXTRAS = {
    "src/agent_footprint/lifecycle/": "lifecycle",
    "src/agent_footprint/probe/fixture_server.py": "probe",
    "src/agent_footprint/probe/full_listing.py": "probe",
    "src/": None,
    "addons/": None,
    "analysis/": "notebook",
}


def declared(extra):
    """The distributions that installing the project with `extra` names."""
    names = {canonicalize_name(Requirement(line).name) for line in PROJECT["dependencies"]}
    for line in PROJECT["optional-dependencies"][extra] if extra else []:
        requirement = Requirement(line)
        if requirement.name == PROJECT["name"]:
            names = names.union(*map(declared, requirement.extras))
        else:
            names.add(canonicalize_name(requirement.name))
    return names


def undeclared(source, extra):
    modules = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            modules |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            modules.add(node.module.partition(".")[0])
    allowed, missing = declared(extra), []
    for module in sorted(modules - OWN - sys.stdlib_module_names):
        if module in BY_VERSION:
            is_declared = BY_VERSION[module] is None or BY_VERSION[module] in allowed
        else:
            is_declared = any(canonicalize_name(name) in allowed for name in DISTRIBUTIONS.get(module, []))
        if not is_declared:
            missing.append(module)
    return missing


@pytest.mark.parametrize("folder", ["src", "addons", "analysis", "bench", "captures", "demo", "scripts", "tests"])
def test_every_import_is_declared(folder):
    found = {}
    for path in (ROOT / folder).rglob("*.py"):
        name = path.relative_to(ROOT).as_posix()
        extra = next((extra for start, extra in EXTRAS.items() if name.startswith(start)), "dev")
        if missing := undeclared(path.read_text(), extra):
            found[name] = missing
    assert found == {}


def test_another_package_s_dependency_and_an_extra_s_are_caught():
    source = "import json, click, tornado.web\nfrom mcp import types"
    assert undeclared(source, None) == ["mcp", "tornado"]
    assert undeclared(source, "all") == ["tornado"]
