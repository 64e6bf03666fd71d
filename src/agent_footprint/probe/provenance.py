"""What was measured: the servers' checkouts, the files that their commands run, and their runtime."""

import hashlib
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .servers import Server

# A server may well write data into its own folder, and that is no change of its source.
_SOURCE_SUFFIXES = {
    *(".py", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".go", ".rs", ".java", ".kt", ".jar"),
    *(".cs", ".dll", ".rb", ".php", ".swift", ".c", ".cc", ".cpp", ".h", ".sh"),
}
_MANIFESTS = ("pyproject.toml", "package.json", "Cargo.toml", "go.mod")
_LOCAL_RUNNERS = ("uv", "poetry", "npm", "pnpm", "yarn", "bun", "go", "cargo", "dotnet")
_NODE_PROGRAMS = ("node", "npx", "npm", "pnpm", "yarn", "tsx")


@dataclass(frozen=True)
class Snapshot:
    """The servers' code at one moment. Two snapshots differ if it changed in between."""

    commit: str | None
    source_digest: str | None
    build_digest: str | None


def snapshot(servers: Sequence[Server], *, alone: bool = False) -> Snapshot:
    """With `alone`, the files that a command runs are all of its source."""
    commits, sources, builds = set(), set(), set()
    for server in servers:
        if not server.argv:
            continue
        files = _files_run(server)
        builds.update(files)
        folder = _source_folder(server, files)
        if folder and (commit := _git(folder, "rev-parse", "HEAD").strip()):
            commits.add(commit)
            sources.update(files if alone else _source_files(folder))
    return Snapshot(commits.pop() if len(commits) == 1 else None, _digest(sources), _digest(builds))


def node_version(servers: Sequence[Server]) -> str | None:
    for server in servers:
        program = server.program() if server.argv else None
        if program and _runs_on_node(program):
            node = program if program.name == "node" else shutil.which("node", path=server.env.get("PATH"))
            return _output([str(node), "--version"]).strip().removeprefix("v") or None
    return None


def _runs_on_node(program: Path) -> bool:
    try:
        with program.open("rb") as file:
            first_line = file.readline(100)
    except OSError:
        return False
    return program.name in _NODE_PROGRAMS or (first_line.startswith(b"#!") and b"node" in first_line)


def _files_run(server: Server) -> list[Path]:
    """The scripts that the command names, or else its program."""
    candidates = [server.cwd / word for word in server.argv[1:] if len(word) < 1000]
    for flag, module in zip(server.argv, server.argv[1:], strict=False):
        if flag == "-m":
            stems = (server.cwd / root / module.replace(".", "/") for root in ("", "src"))
            candidates += [path for stem in stems for path in (Path(f"{stem}.py"), stem / "__main__.py")]
    scripts = [path for path in candidates if path.suffix in _SOURCE_SUFFIXES and path.is_file()]
    if scripts:
        return [path.resolve() for path in scripts]
    program = server.program()
    return [program.resolve()] if program else []


def _source_folder(server: Server, files: Sequence[Path]) -> Path | None:
    """The project that the server is built from, if it is in a checkout. An installed package has none."""
    if not files or {"node_modules", "site-packages"} & set(files[0].parts):
        return None
    if files[0].suffix in _SOURCE_SUFFIXES or files[0].is_relative_to(server.cwd.resolve()):
        start = files[0].parent
    elif Path(server.argv[0]).name in _LOCAL_RUNNERS:
        start = server.cwd.resolve()
    else:
        return None
    if not (top := _git(start, "rev-parse", "--show-toplevel").strip()):
        return None
    inside = (folder for folder in (start, *start.parents) if folder.is_relative_to(top))
    return next((folder for folder in inside if any((folder / name).exists() for name in _MANIFESTS)), Path(top))


def _source_files(folder: Path) -> list[Path]:
    names = _git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    paths = (folder / name for name in names)
    return [path for path in paths if path.suffix in _SOURCE_SUFFIXES or path.name in _MANIFESTS]


def _digest(paths: Iterable[Path]) -> str | None:
    lines = []
    for path in sorted(paths):
        try:
            with path.open("rb") as file:
                lines.append(f"{hashlib.file_digest(file, 'sha256').hexdigest()} {path.name}\n")
        except OSError:
            continue  # deleted, which changes the digest too
    return sha256("".join(lines)) if lines else None


def sha256(text: str) -> str:
    return f"sha256:{hashlib.sha256(text.encode(errors='backslashreplace')).hexdigest()}"


def _git(folder: Path, *arguments: str) -> str:
    return _output(["git", "-C", str(folder), *arguments])


def _output(argv: list[str]) -> str:
    try:
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else done.stdout.decode(errors="surrogateescape")
