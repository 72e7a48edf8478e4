"""Which of the package's own files a module needs, read from its imports."""

import ast
from collections.abc import Iterable
from pathlib import Path

PACKAGE = Path(__file__).parents[1]


def source_file(module: str) -> Path:
    path = PACKAGE.joinpath(*module.split(".")[1:])
    return path / "__init__.py" if (path / "__init__.py").is_file() else path.with_suffix(".py")


def is_ours(module: str | None) -> bool:
    return (module or "").partition(".")[0] == PACKAGE.name


def needed_modules(roots: Iterable[str]) -> list[str]:
    """`roots` and all that they import, outside functions."""
    found: set[str] = set()
    waiting = list(roots)
    while waiting:
        if (module := waiting.pop()) in found or not source_file(module).is_file():
            continue
        found.add(module)
        tree = ast.parse(source_file(module).read_bytes())
        for node in tree.body:
            if isinstance(node, ast.ImportFrom) and node.module and is_ours(node.module):
                waiting += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return sorted(found)
