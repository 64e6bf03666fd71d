"""The docs against the code: the order of the layers, and every link."""

import ast
import re
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src" / "agent_footprint"
LAYOUT = (ROOT / "docs" / "architecture.md").read_text().split("## Layout")[1].split("\n## ")[0]
LAYERS = [name for cell in re.findall(r"(?m)^\| (`.*?) \|", LAYOUT) for name in re.findall(r"`(\w+)`", cell)]


@cache
def nodes(path):
    """Its imports and classes."""
    return [node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom | ast.ClassDef)]


def imports():
    for path in PACKAGE.rglob("*.py"):
        parts = path.relative_to(PACKAGE).with_suffix("").parts
        for node in nodes(path):
            if isinstance(node, ast.ImportFrom) and node.level == len(parts) and parts[0] in LAYERS:
                yield parts[0], (node.module or node.names[0].name).partition(".")[0]


def test_the_layout_names_every_part():
    assert sorted(LAYERS) == sorted(path.stem for path in PACKAGE.glob("[a-z]*") if path.name != "py.typed")


def test_imports_point_upward():
    downward = {(source, target) for source, target in imports() if LAYERS.index(target) > LAYERS.index(source)}
    assert downward == set()


def modules_imported_by(path):
    """Also those that it imports only for types, or inside a function."""
    for node in nodes(path):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for name in node.names:
                places = (
                    base / f"{name.name}.py",
                    base / name.name / "__init__.py",
                    base.with_suffix(".py"),
                    base / "__init__.py",
                )
                yield next(place for place in places if place.is_file())


def test_no_modules_import_each_other():
    TopologicalSorter({path: set(modules_imported_by(path)) for path in PACKAGE.rglob("*.py")}).prepare()


def test_every_path_in_the_architecture_page_exists():
    page = (ROOT / "docs" / "architecture.md").read_text()
    paths = set(re.findall(r"`(\w+/[\w/]*(?:\.py)?)`", page))
    assert len(paths) > 30
    assert [path for path in paths if not ((PACKAGE / path).exists() or (ROOT / path).exists())] == []


def test_every_link_in_the_docs_leads_somewhere():
    broken = []
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and f"# {anchor.replace('-', ' ')}\n" not in headings(target)):
                broken.append((page.name, name, anchor))
    assert broken == []


def headings(page):
    return page.read_text().lower().replace("`", "")


def classes():
    for path in sorted(PACKAGE.rglob("*.py")):
        for node in nodes(path):
            if isinstance(node, ast.ClassDef):
                yield path.relative_to(PACKAGE).as_posix(), node


def test_no_class_name_is_defined_twice():
    places = {}
    for path, node in classes():
        places.setdefault(node.name, []).append(path)
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}


def test_each_public_class_has_a_docstring():
    public = [(path, node) for path, node in classes() if not node.name.startswith("_")]
    assert public
    assert [f"{path}: {node.name}" for path, node in public if not ast.get_docstring(node)] == []
