"""Checks that each folder of src includes only itself and the folders before it."""

import re
import sys
from pathlib import Path

ORDER = [
    "base",
    "expr",
    "mqtt",
    "log",
    "catalog",
    "reading",
    "access",
    "remote",
    "lake",
    "refine",
    "broker",
    "query",
    "contract",
    "compute",
    "objects",
    "network",
    "erasure",
    "api",
    "cli",
]
INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)')


def judge(folder: str, header: str) -> str | None:
    """Says what is wrong with including one of the project's headers from `folder`."""
    target, _, name = header.partition("/")
    if target not in ORDER or not name or ".." in name:
        return "must be written as folder/name.h"
    if ORDER.index(target) > ORDER.index(folder):
        return f"reaches up from {folder} to {target}: take a callback instead"
    if target != folder and name == "internal.h":
        return f"is private to {target}"
    return None


def problems(source: Path) -> list[str]:
    found = []
    for path in sorted(source.rglob("*.[ch]")):
        folder = path.relative_to(source).parts[0]
        if folder not in ORDER:
            found.append(f"{path}: {folder} is not among the folders in docs/architecture.md")
            continue
        for number, line in enumerate(path.read_text().splitlines(), 1):
            match = INCLUDE.match(line)
            if not match or (match[1] == "<" and not (source / match[2]).exists()):
                continue
            if problem := judge(folder, match[2]):
                found.append(f"{path}:{number}: {match[2]} {problem}")
    return found


def main() -> int:
    source = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent / "src"
    found = problems(source)
    for problem in found:
        print(problem, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
