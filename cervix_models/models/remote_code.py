"""The package's own modules as the flat files that `trust_remote_code=True` runs."""

import ast
import sys
import textwrap
from pathlib import Path

from cervix_models.models.imports import PACKAGE, is_ours, needed_modules, source_file

_DISTRIBUTIONS = {"PIL": "pillow"}


def flat_name(module: str) -> str:
    """With its folder, since a file called types.py would hide Python's own."""
    return "_".join(module.split(".")[1:][-2:])


def reference(cls: type) -> str:
    """A class as an `auto_map` names it."""
    return f"{flat_name(cls.__module__)}.{cls.__name__}"


def write_remote_code(model: type, folder: Path) -> None:
    for module in _modules(model):
        (folder / f"{flat_name(module)}.py").write_text(_flattened(module), encoding="utf-8", newline="\n")


def libraries(model: type) -> list[str]:
    """What must be installed for a model's code to load."""
    names = set()
    for module in _modules(model):
        for node in ast.parse(source_file(module).read_bytes()).body:
            if isinstance(node, ast.Import | ast.ImportFrom):
                imported = node.names[0].name if isinstance(node, ast.Import) else str(node.module)
                names.add(imported.partition(".")[0])
    return sorted(_DISTRIBUTIONS.get(name, name) for name in names - sys.stdlib_module_names - {PACKAGE.name})


def _modules(model: type) -> list[str]:
    return [module for module in needed_modules([model.__module__]) if module != PACKAGE.name]


def _flattened(module: str) -> str:
    source = source_file(module).read_text(encoding="utf-8")
    lines = source.splitlines(keepends=True)
    imports = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Import | ast.ImportFrom)]
    for node in sorted(imports, key=lambda node: -node.lineno):
        span = slice(node.lineno - 1, node.end_lineno)
        lines[span] = [_rewritten(node, "".join(lines[span]))]
    return "".join(lines)


def _rewritten(node: ast.Import | ast.ImportFrom, text: str) -> str:
    if node.col_offset:
        # transformers demands every import that is outside a `try`, even one that only a DICOM file would reach.
        guarded = f"try:\n{textwrap.indent(textwrap.dedent(text), '    ')}except ImportError:\n    raise\n"
        return textwrap.indent(guarded, " " * node.col_offset)
    if not isinstance(node, ast.ImportFrom) or not node.module or not is_ours(node.module):
        return text
    return text.replace(node.module, f".{flat_name(node.module)}", 1)
