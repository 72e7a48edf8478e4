"""`cervix hub bundle`: all that `Screener` needs without a network, with one copy of the base. It needs no torch."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cervix_models.adapting.card_file import read_card
from cervix_models.base.errors import CervixError
from cervix_models.base.files import atomic_write, replaceable_folder
from cervix_models.base.stages import FOLDERS
from cervix_models.publishing import terms
from cervix_models.screening.loading import open_folders
from cervix_models.screening.screener import Screener
from cervix_models.storage.base_weights import backbone_tensors
from cervix_models.storage.locating import Source
from cervix_models.storage.model_folder import (
    BASE,
    ENCODER_TENSORS,
    FILES,
    SHARDED,
    ModelFolder,
    encoder_for,
    is_frozen,
    write_model,
    write_tensors,
)
from cervix_models.storage.training_record import RECORD
from cervix_models.storage.validation import STAMP, stamp_of

_OF_ONE_REPOSITORY = {
    "architectures",
    "auto_map",
    "carried",
    "id2label",
    "label2id",
    "model_type",
    "runtime_shapes",
    SHARDED,
}

_LITTER = (".DS_Store", "._", "Thumbs.db", "desktop.ini")  # what file managers leave

Folders = Mapping[str, ModelFolder]


class Bases:
    """Writes each frozen base once. Every other folder that needs it gets a hard link."""

    def __init__(self) -> None:
        self._written: dict[str, Path] = {}

    def place(self, encoder: ModelFolder, path: Path) -> None:
        if first := self._written.get(encoder.base_hash):
            try:
                os.link(first, path)
            except OSError:  # FAT and exFAT, as on a USB stick, have no links
                shutil.copyfile(first, path)
        else:
            write_tensors(path, {name: value for name, value in backbone_tensors(encoder).items() if is_frozen(name)})
            self._written[encoder.base_hash] = path


def own_config(folder: ModelFolder) -> dict[str, Any]:
    """Without what an export added for transformers, and naming the base that the folder really has."""
    config = {name: value for name, value in folder.config.items() if folder.method or name not in _OF_ONE_REPOSITORY}
    return config | ({"base_hash": folder.base_hash} if folder.carries_encoder else {})


def copy_record(folder: ModelFolder, target: Path) -> None:
    if (folder.path / RECORD).is_file():
        shutil.copyfile(folder.path / RECORD, target / RECORD)


def adaptation_card(folders: Folders) -> str:
    """The card that `cervix adapt` wrote, while it is of these models. An export keeps it with the Space's."""
    if folders["device"].config.get(STAMP) != stamp_of(folders):
        return ""
    root = folders["via"].path.parent
    return read_card(root) or read_card(root / "space/hub")


def write_bundle(target: Path, folders: Folders, bases: Bases) -> None:
    """Into a new folder. A head carries an encoder only if it was tuned with another one than the rest."""
    target.mkdir()
    for stage, own in folders.items():
        apart = own.reads_encoder and encoder_for(own, folders).backbone_hash != folders["encoder"].backbone_hash
        tensors = own.own_tensors | (own.select(lambda name: name.startswith(ENCODER_TENSORS)) if apart else {})
        write_model(folder := target / FOLDERS[stage], own_config(own), tensors)
        copy_record(own, folder)
        if apart or stage == "encoder":
            bases.place(own, folder / BASE)
    terms.write_terms(target, (terms.TERMS, terms.BASE_TERMS))
    if card := adaptation_card(folders):
        (target / "README.md").write_text(card, encoding="utf-8", newline="\n")


def bundle(target: Path, models: Source = None) -> None:
    """`target` is replaced whole, so it may hold nothing but an earlier bundle."""
    target = replaceable_folder(target)
    if foreign := _foreign_file(target):
        raise CervixError(f"{target} holds something other than a bundle: {foreign}. Give a new folder.")
    folders = open_folders(models, or_method=True)
    Screener.from_pretrained(models)  # refuses stages that do not belong together
    target.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(target) as partial:
        write_bundle(partial, folders, Bases())


def _foreign_file(target: Path) -> str | None:
    if target.is_file():
        return target.name
    files = (path for path in target.rglob("*") if not path.is_dir() and not path.name.startswith(_LITTER))
    held = {path.relative_to(target).as_posix() for path in files}
    ours = {f"{folder}/{file}" for folder in FOLDERS.values() for file in (*FILES, BASE, RECORD)}
    ours |= {*terms.FILES, *(["README.md"] if read_card(target) else [])}
    return min(held - ours if terms.BASE_TERMS in held else held, default=None)
