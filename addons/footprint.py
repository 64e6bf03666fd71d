"""The agent-footprint addon: mitmdump -s footprint.py --mode reverse:URL -w run.flow"""

import importlib
import importlib.util
import sys
from pathlib import Path

PACKAGE = "agent_footprint"


def import_package_beside() -> None:
    """By path, because this mitmdump may live in an environment where the package is not installed."""
    above = Path(__file__).resolve().parent.parent
    for folder in (above / "src" / PACKAGE, above):  # a checkout, a wheel
        if folder.name == PACKAGE and (folder / "__init__.py").is_file():
            spec = importlib.util.spec_from_file_location(PACKAGE, folder / "__init__.py")
            assert spec and spec.loader
            sys.modules[PACKAGE] = module = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            return


if PACKAGE not in sys.modules:
    import_package_beside()

addons = [importlib.import_module(f"{PACKAGE}.live.addon").Footprint()]
