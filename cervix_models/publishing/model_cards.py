"""Model cards: the prose of `templates/`, with every figure and threshold filled in from the model folder."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCardData
from jinja2 import Environment, PackageLoader, StrictUndefined

from cervix_models.adapting.camera import is_own
from cervix_models.base.files import atomic_write
from cervix_models.base.stages import FOLDERS
from cervix_models.models import MODELS
from cervix_models.models.remote_code import libraries
from cervix_models.publishing import terms
from cervix_models.publishing.figures import PLOTS, escaped, eval_results, figure_table, read_metrics
from cervix_models.report.types import NOTICE
from cervix_models.screening.decisions import negative_on
from cervix_models.screening.loading import open_folders
from cervix_models.storage.model_folder import ModelFolder, bundled_models, fingerprint
from cervix_models.storage.validation import STAMP, stamp_of

PLACEHOLDER = "NAMESPACE"
PROJECT_TERMS = ("../LICENSE-WEIGHTS", "../LICENSE", "https://www.apache.org/licenses/LICENSE-2.0")  # from model_cards/
TAG = "cervix-models"
HEADLINES = {
    "detector": ("unreadable_stopped", "readable_accepted", "box_found"),
    "encoder": ("others_refused", "cervices_lost"),
    "device": ("clustering_accuracy",),
    "cervix_type": ("accuracy", "log_loss"),
    "via": ("auc", "sensitivity", "specificity"),
    "segmenter": ("lesion_dice", "scj_dice", "cervix_dice"),
}

templates = Environment(
    loader=PackageLoader("cervix_models.publishing"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
templates.filters["cell"] = escaped


class _Tables:
    """Remembers which figures a card has shown, so that none is left out."""

    def __init__(self, figures: Mapping[str, Any]) -> None:
        self.figures, self.unshown = figures, dict(figures)

    def __call__(self, *keys: str) -> str:
        for key in keys:
            self.unshown.pop(key, None)
        return figure_table(self.figures, keys) or "Not measured for these weights."

    def rest(self) -> list[str]:
        alike: dict[tuple[str, ...], list[str]] = {}
        for key, figure in self.unshown.items():
            alike.setdefault(tuple(figure["groups"]), []).append(key)
        return [figure_table(self.figures, keys) for keys in alike.values()]


def plots_of(folder: ModelFolder, metrics: Mapping[str, Any]) -> list[str]:
    """Plots are written with the figures, and are as stale as they are."""
    return [name for name in PLOTS if folder.stage in metrics and (folder.path / name).is_file()]


def _cameras(folders: Mapping[str, ModelFolder]) -> list[dict[str, Any]]:
    """As `Screener` takes them: a validation ends with the models that earned it."""
    device = folders["device"].config
    stands = device.get(STAMP) == stamp_of(folders)
    limits = folders["via"].config["thresholds"]
    return [
        {
            "name": each["name"],
            "via_validated": stands and each["via_validated"],
            "own": is_own(each),
            "negative": limits.get(negative_on(each["name"])),
        }
        for each in device["cameras"]
    ]


def render_card(
    stage: str,
    folders: Mapping[str, ModelFolder],
    metrics: Mapping[str, Any],
    namespace: str = PLACEHOLDER,
    plots_at: str = "",
    released: bool = True,
    adaptation: str = "",
) -> str:
    """`metrics` is what `read_metrics` gave. `adaptation` is the card of a folder that `cervix adapt` wrote."""
    name, model, measured = FOLDERS[stage], MODELS[stage], metrics.get(stage, {})
    metadata = ModelCardData(
        model_name=name,
        library_name="transformers",
        pipeline_tag=model.task,
        base_model=folders["encoder"].config["base_model"],
        tags=[TAG, "medical", "cervical-screening", "onnx"],
        eval_results=eval_results(measured, HEADLINES[stage], model.task) or None,
        **terms.CARD_FIELDS,
    )
    return templates.get_template(f"{name}.md").render(
        metadata=metadata.to_yaml(),
        name=name,
        namespace=namespace,
        placeholder=namespace == PLACEHOLDER,
        task=model.task,
        libraries=libraries(model),
        notice=NOTICE,
        config=folders[stage].config,
        cameras=_cameras(folders),
        configs={each: folder.config for each, folder in folders.items()},
        fingerprint={FOLDERS[each]: value for each, value in fingerprint(folders.values()).items()},
        split=measured.get("split"),
        table=_Tables(measured.get("figures", {})),
        plots={plots_at + plot: PLOTS[plot] for plot in plots_of(folders[stage], metrics)},
        terms=PROJECT_TERMS if plots_at else terms.FILES,
        released=released,
        adaptation=adaptation,
    )


def cards_folder() -> Path:
    return bundled_models().with_name("model_cards")


def cards_of(models: Path, cards: Path) -> dict[Path, str]:
    """What the folder `cards` should hold."""
    folders, above = open_folders(models), Path(os.path.relpath(models, cards)).as_posix()
    metrics = read_metrics(folders)
    return {
        cards / f"{name}.md": render_card(stage, folders, metrics, plots_at=f"{above}/{name}/")
        for stage, name in FOLDERS.items()
    }


def write_cards(models: Path, cards: Path) -> None:
    for path, card in cards_of(models, cards).items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as partial:
            partial.write_text(card, encoding="utf-8", newline="\n")
