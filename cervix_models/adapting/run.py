"""`cervix adapt`: from a clinic's labelled photographs to a model folder that knows its camera."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cervix_models.adapting import checks
from cervix_models.adapting.camera import Registration, is_own, register
from cervix_models.adapting.card_file import read_card
from cervix_models.adapting.model_card import write_card
from cervix_models.adapting.photographs import examine, labelled_rows
from cervix_models.adapting.refit import Examples, read_layer, write_layer
from cervix_models.adapting.trials import Limits, Neighbours, TypeTrial, ViaTrial, choose, try_type, try_via
from cervix_models.adapting.verdict import harm_done, shortfall
from cervix_models.base.errors import CervixError
from cervix_models.base.files import atomic_write
from cervix_models.base.stages import FOLDERS
from cervix_models.imaging.hashing import picture_hashes
from cervix_models.networks.loading import load_head
from cervix_models.networks.saving import stored_head
from cervix_models.screening.decisions import negative_on
from cervix_models.screening.loading import open_folders
from cervix_models.screening.screener import Screener
from cervix_models.storage.locating import Source
from cervix_models.storage.model_folder import ModelFolder, write_model
from cervix_models.storage.training_record import read_record, write_record
from cervix_models.storage.validation import stamp_validation

FEWEST_OF_A_TYPE = 8
UNNAMED = "This clinic's camera"


def adapt(photographs: Path, sheet: Path | None, out: Path, camera: str | None = None, source: Source = None) -> str:
    """Write the adapted models to `out`, and return their card."""
    if out.exists() and any(out.iterdir()):
        raise CervixError(f"{out} is not empty. Give --out a new folder, so that no model is overwritten.")
    named, camera = camera is not None, UNNAMED if camera is None else " ".join(camera.split())
    if not camera or not is_own({"name": camera}):
        raise CervixError(f"{camera!r} cannot be your camera's name. Give --camera one that no bundled camera has.")
    rows, stated = labelled_rows(photographs, sheet)
    _refuse(checks.too_few(rows, "The sheet has") + checks.several_cameras(stated))
    screener, folders = Screener.from_pretrained(source), open_folders(source)
    known = screener.configs["device"]["cameras"]
    if not named and any(each["name"] == camera for each in known):
        raise CervixError(
            f"These models already know a camera called {camera!r}. Name this one with --camera: "
            "that same name to replace it, or a new name to keep both."
        )
    heads = {stage: load_head(folders[stage]) for stage in ("via", "cervix_type", "device")}
    rows = rows.join(examine(screener, heads, rows.path))
    unused, rows = rows.unused.value_counts().to_dict(), rows[rows.unused.isna()]
    set_aside = ", ".join(f"{count} {why}" for why, count in unused.items())
    _refuse(checks.too_few(rows, f"With unusable photographs set aside ({set_aside}), there are"))
    _refuse(
        checks.camera_gives_label(rows, stated.loc[rows.index])
        + checks.under_two_codes(rows)
        + checks.in_training(rows, read_record(folders["via"].path, whole=False))
    )

    registration = register(heads["device"], known, camera, np.stack(list(rows.place)), rows.patient)
    limits = folders["via"].config["thresholds"]
    trials = _try_via(rows, heads["via"], limits, registration)
    chosen = choose(trials)
    _refuse(_unsafe(chosen, rows, registration))
    typed = None if registration.keeps_a_validation else _try_type(rows, heads["cervix_type"])

    layers = {"via": chosen.layer if chosen.change == "head" else None, "cervix_type": typed.layer if typed else None}
    cameras = _cameras(registration, camera, chosen.tally.meets_the_bar, refitted=any(layers.values()))
    settings: dict[str, dict[str, Any]] = {
        # A refitted committee no longer has a member that stands alone.
        "via": {"thresholds": _thresholds(limits, registration, camera, chosen), "learnt_from": None},
        "cervix_type": {"learnt_from": None},
        "device": {"cameras": cameras},
    }
    for stage, layer in layers.items():
        if layer:
            write_layer(heads[stage], layer)
    has_record = read_record(folders["via"].path) is not None
    card = write_card(cameras, trials, chosen, typed, unused, screener.hashes, has_record, registration.recognised)
    learnt = {"via": chosen.change != "nothing", "cervix_type": layers["cervix_type"] is not None}
    hashes = {stage: picture_hashes(np.stack(list(rows.fingerprint))) for stage in learnt if learnt[stage]}
    changed = {stage: head for stage, head in heads.items() if stage == "device" or layers[stage]}
    _write(out, folders, changed, settings, hashes, card + _earlier_card(folders["via"], registration))
    return card


def _write(
    out: Path,
    folders: dict[str, ModelFolder],
    heads: dict[str, Any],
    settings: dict[str, dict[str, Any]],
    hashes: dict[str, np.ndarray],
    card: str,
) -> None:
    out.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(out) as partial:
        partial.mkdir()
        for stage, folder in folders.items():
            refitted = stored_head(stage, heads[stage], folder.config) if stage in heads else {}
            tensors = folder.carried_base() | folder.tensors | refitted
            write_model(partial / FOLDERS[stage], folder.config | settings.get(stage, {}), tensors)
            if seen := [
                each for each in (read_record(folder.path, whole=False), hashes.get(stage)) if each is not None
            ]:
                whole = read_record(folder.path) is not None
                write_record(partial / FOLDERS[stage], np.unique(np.concatenate(seen), axis=0), whole)
        stamp_validation(open_folders(partial))
        (partial / "README.md").write_text(card, encoding="utf-8")


def _refuse(faults: list[str]) -> None:
    if faults:
        raise CervixError("\n- ".join(["Nothing was adapted.", *faults]))


def _try_via(rows: pd.DataFrame, head: Any, limits: Limits, registration: Registration) -> list[ViaTrial]:
    """Harm is judged against how the camera would be read if it were merely registered."""

    def negative(camera: str) -> float:
        return limits.get(negative_on(camera), limits["negative"])

    neighbours = Neighbours(
        np.array([negative(name) if name else np.nan for name in registration.claimants]),
        min(map(negative, registration.mistaken_for), default=1.0),
        registration.keeps_a_validation,
    )
    return try_via(
        read_layer(head, 1),
        {**limits, "negative": negative(registration.replaced[0]) if registration.replaced else limits["negative"]},
        Examples(np.stack(list(rows.via_features)), rows.abnormal.to_numpy(int), rows.patient),
        rows.suspicion.to_numpy(float),
        rows.cancer.to_numpy(bool),
        neighbours,
    )


def _try_type(rows: pd.DataFrame, head: Any) -> TypeTrial | None:
    typed = rows[rows.cervix_type.notna()]
    if (typed.groupby("cervix_type").patient.nunique() >= FEWEST_OF_A_TYPE).sum() < 3:
        return None
    examples = Examples(np.stack(list(typed.cervix_type_features)), typed.cervix_type.to_numpy(int) - 1, typed.patient)
    return try_type(read_layer(head, 3), examples)


def _unsafe(chosen: ViaTrial, rows: pd.DataFrame, registration: Registration) -> list[str]:
    if chosen.tally.meets_the_bar:
        return ([harm_done(chosen, list(rows.file_name))] if chosen.harms else []) + [
            f"This camera meets the bar, but cannot be told from {name!r}, which is not validated and would get "
            "negative results too. If they are one camera, give --camera that name. If not, adapt this one from the "
            "bundled models, into a folder of its own."
            for name in registration.vouches_for[:1]
        ]
    return [
        f"This camera misses the bar, yet its photographs could pass for {name!r}, which is validated. "
        f"Do not use it with these models. {shortfall(chosen.tally)}"
        for name in registration.mistaken_for[:1]
    ]


def _cameras(registration: Registration, name: str, validated: bool, refitted: bool) -> list[dict[str, Any]]:
    """A failed camera must not pass for a bundled one, and a new head has been checked on no other.

    That holds for the type head too: a type 3 that it misses can get a negative result.
    """

    def still_valid(camera: dict[str, Any]) -> bool:
        return camera["via_validated"] and not refitted and (validated or is_own(camera))

    kept = [camera | {"via_validated": still_valid(camera)} for camera in registration.kept]
    return [*kept, {"name": name, "via_validated": validated}]


def _thresholds(limits: Limits, registration: Registration, name: str, chosen: ViaTrial) -> dict[str, float]:
    """The new camera gets a negative threshold of its own. The others keep theirs while the head is the same."""
    negative = chosen.thresholds["negative"]
    cautious = min(limits.get("negative_unfamiliar", 1), negative)
    stale = set(map(negative_on, registration.replaced))
    if chosen.change == "head":
        stale |= {negative_on(camera["name"]) for camera in registration.kept}
        limits = {**chosen.thresholds, "negative_unfamiliar": cautious}
    kept = {key: value for key, value in limits.items() if key not in stale}
    return kept | {negative_on(name): negative if chosen.tally.meets_the_bar else cautious}


def _earlier_card(via: ModelFolder, registration: Registration) -> str:
    """It holds the figures by which the earlier cameras were validated."""
    card = read_card(via.path.parent)
    return f"\n---\n\n{card}" if registration.keeps_a_validation and card else ""
