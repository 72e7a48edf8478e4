"""Find the downloads, copy what belongs to the split, and say what was found and what is lacking."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from cervix_models.base.errors import CervixError
from cervix_models.base.files import atomic_write, replaceable_folder
from cervix_models.data import model_labels
from cervix_models.data.open_split import TABLES, open_split
from cervix_models.data.sources import SOURCES
from cervix_models.photos.folders import photographs_in
from cervix_models.photos.refusals import PhotoError
from cervix_models.preparing import annocerv, iarc, jhpiego, masks, mobileodt
from cervix_models.preparing.copying import REDUCED, copy_in
from cervix_models.preparing.downloads import Downloads, Findings, Original
from cervix_models.runtime.cores import map_on_cores
from cervix_models.sheets.columns import PARSERS

OTHERS, OTHERS_SIDE = "not_cervix", 320
LACKING = "lacking.csv"
READINGS = ["cervix_type", "via", "impression", "acetowhite_marked"]
WHERE = {
    "mobileodt": "Kaggle's train and additional folders, which hold Type_1, Type_2 and Type_3",
    "iarc_via": "IARCImageBankVIA, with its Case folders",
    "iarc_colposcopy": "IARCImageBankColpo, with its Case folders",
    "jhpiego": "each flash card's photograph, named like card_65.jpg",
    "annocerv": "the dataset folder of github.com/iclx/AnnoCerv",
}


def prepare(folders: Sequence[Path], out: Path, not_cervix: Sequence[Path] = ()) -> str:
    """Returns the account of it. The downloads are only read, and `out` appears whole or not at all."""
    if out.exists() and not (out.is_dir() and not any(out.iterdir())):
        raise CervixError(f"{out} is not an empty folder. Give --out a new one.")
    target, split, downloads = replaceable_folder(out), open_split(), Downloads(folders)
    findings, others = Findings(set(split.index)), _other_pictures(not_cervix)
    for source in (mobileodt, iarc, jhpiego, annocerv, masks):
        source.find(downloads, findings)
    if not findings.originals:
        expected = "".join(f"\n  {where}" for where in WHERE.values())
        raise CervixError(f"None of the benchmark's photographs is there.{_packed(downloads)} Looked for:{expected}")
    target.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(target, private=True) as data:
        data.mkdir()
        copied, refused = _copy_all(findings.originals | others, data)
        split["source"] = [Path(name).parent.name for name in split.index]
        rows = split.join(copied[copied.index.isin(split.index)], how="inner")
        _write_sheets(data, rows, copied[copied.index.isin(list(others))])
        absent = split.drop(rows.index).assign(reason=pd.Series(refused, dtype=object))
        absent.fillna({"reason": "Not among the downloads."}).to_csv(data / LACKING, lineterminator="\n")
    lacks = [
        f"{count} {SOURCES[source].title} photographs. Looked for {WHERE[source]}."
        for source, count in absent.source[absent.reason.isna()].value_counts(sort=False).items()
    ]
    if refused:
        first, reason = next(iter(refused.items()))
        lacks.append(
            f"{len(refused)} files that cannot be used, such as {(findings.originals | others)[first].path}. {reason}"
        )
    if REDUCED in rows:
        lacks.append(f"The boxes of {rows[REDUCED].count()} photographs that are reduced copies. Use Kaggle's own.")
    if not copied.index.isin(list(others)).any():
        lacks.append("Pictures of other things, which `cervix release` needs for the gate. Give --not-cervix.")
    return _account(split, rows, [*lacks, *findings.lacks], out) + (_packed(downloads) if len(absent) else "")


def _other_pictures(folders: Sequence[Path]) -> dict[str, Original]:
    pictures: dict[str, Original] = {}
    for folder in folders:
        if not folder.is_dir() or not (paths := photographs_in(folder)):
            raise CervixError(f"{folder} is not a folder of pictures. Give --not-cervix one folder for each kind.")
        for path in paths:
            name = f"{OTHERS}/{len(pictures):05}.jpg"
            pictures[name] = Original(Path(path), OTHERS_SIDE, "shortest", {"kind": folder.resolve().name})
    return pictures


def _packed(downloads: Downloads) -> str:
    names = [path.name for path, _ in downloads.matching(r"[^/]+\.(?:zip|7z|rar|tar|tar\.gz)")]
    return f" Archives are not opened, so unpack {', '.join(names[:5])} if you have not." if names else ""


def _copy_all(originals: dict[str, Original], data: Path) -> tuple[pd.DataFrame, dict[str, str]]:
    """The labels of each photograph that was copied, and why each other one was not."""

    def copy(name: str) -> dict[str, Any] | str:
        try:
            return copy_in(originals[name], name, data)
        except PhotoError as error:
            return str(error)

    progress = tqdm(map_on_cores(copy, originals), "copying", len(originals), leave=False, mininterval=2)
    outcomes = dict(zip(originals, progress, strict=True))
    labels = {name: outcome for name, outcome in outcomes.items() if isinstance(outcome, dict)}
    refused = {name: outcome for name, outcome in outcomes.items() if isinstance(outcome, str)}
    return pd.DataFrame(list(labels.values()), list(labels)).replace("", None), refused


def _write_sheets(data: Path, rows: pd.DataFrame, others: pd.DataFrame) -> None:
    both = pd.concat([rows, others])
    for folder, own in both.groupby(both.index.str.split("/").str[0]):
        sheet = own.assign(file_name=own.index.str.removeprefix(f"{folder}/")).dropna(axis=1, how="all")
        order = [name for name in (*PARSERS, "acetowhite_marked", "kind") if name in sheet]
        sheet[order].to_csv(data / folder / "metadata.csv", index=False, lineterminator="\n")
    shutil.copyfile(TABLES / model_labels.SHEET, data / model_labels.SHEET)
    cards = rows[rows.source == "jhpiego"].reindex(columns=["via"])
    if cards.via.isna().any():
        numbered = cards.set_axis(cards.index.str.replace(f"{jhpiego.FOLDER}jh", "card_"))
        numbered.to_csv(data / jhpiego.SHEET, index_label="file_name")


def _account(split: pd.DataFrame, rows: pd.DataFrame, lacks: list[str], out: Path) -> str:
    labelled = rows.reindex(columns=READINGS).notna().any(axis=1)
    lines = [f"{'Source':<16}{'Found':>7}{'Of':>7}{'Labelled':>10}"]
    for name, source in SOURCES.items():
        found, whole = rows.source == name, split.source == name
        lines.append(f"{source.title:<16}{found.sum():>7}{whole.sum():>7}{labelled[found].sum():>10}")
    if lacks:
        lines += ["", "Lacking:", *(f"- {lack}" for lack in lacks)]
    listed = f" Its {LACKING} names each photograph that is not there." if len(rows) < len(split) else ""
    return "\n".join([*lines, "", f"Wrote {out}.{listed}"])
