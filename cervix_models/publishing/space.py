"""The Space: the page's code and the weights, so that it starts without a token or a download."""

import shutil
from importlib.metadata import version
from pathlib import Path

from cervix_models.base.stages import FOLDERS
from cervix_models.models.imports import PACKAGE, needed_modules, source_file
from cervix_models.publishing.model_cards import TAG, templates
from cervix_models.report.types import NOTICE
from cervix_models.storage.model_folder import bundled_models

PROJECT_FILES = ("app.py", "requirements.txt", "LICENSE")
ENTRY_MODULES = ("cervix_models.cli.app", "cervix_models.networks.graphs", "cervix_models.models")
ASSETS = ("*/templates/*.html", "*/templates/*.css", "*/static/*.css", "*/static/*.js", "networks/*.safetensors")


def write_space(target: Path, namespace: str) -> None:
    """Everything but hub/."""
    files = {name: bundled_models().with_name(name) for name in PROJECT_FILES}
    files |= {path.relative_to(PACKAGE.parent).as_posix(): path for path in _package_files()}
    for name, source in files.items():
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target / name)
    readme = templates.get_template("space.md").render(
        gradio=version("gradio"), namespace=namespace, names=FOLDERS.values(), notice=NOTICE, tag=TAG
    )
    (target / "README.md").write_text(readme, encoding="utf-8", newline="\n")


def _package_files() -> set[Path]:
    code = {source_file(module) for module in needed_modules(ENTRY_MODULES, lazy=True)}
    folders = {path.parent for path in code}
    assets = {path for pattern in ASSETS for path in PACKAGE.glob(pattern) if path.parents[1] in folders}
    return code | assets | {folder / "__init__.py" for folder in folders}
