"""Keep, look or drop. Only an exact copy that says nothing new is dropped: whatever is doubtful is for a person."""

import numpy as np
import pandas as pd

from cervix_models.audit.listing import LABELS

# A leak is closed from the training side, so the test set stays as it is.
_KEEP_FIRST = {"test": 0, "validation": 1, "train": 2}


def advise(photos: pd.DataFrame) -> pd.DataFrame:
    """Adds `decision`, `reasons`, `duplicate_of`, `crosses_splits` and `patient_crosses_splits`."""
    photos = photos.assign(rank=photos.split.map(lambda split: _KEEP_FIRST.get(split, 3)))
    usable = photos[photos.status == "ok"]
    ranked = usable.sort_values(["rank", "short_side", "blur_probability"], ascending=[True, False, True])
    originals = _first_in_group(ranked, ["pixels"])
    originals = originals[originals != ranked.index]
    likenesses = _likenesses(ranked.drop(originals.index))

    stated = photos[["patient", "stage", *LABELS]].astype(object)
    copies = stated.loc[originals.index]
    adds_a_label = (copies.notna() & (copies != stated.loc[originals].to_numpy())).any(axis=1)
    # Through a link, deleting the "copy" could delete the photograph that is kept.
    linked = photos.real_path.duplicated(keep=False)[originals.index]
    patient_leaks = photos.groupby("patient").split.transform("nunique") > 1
    found = {
        "copy": originals.index,
        "labels_differ": originals.index[adds_a_label],
        "linked": originals.index[linked],
        "near_duplicate": likenesses.index,
        "patient_in_two_splits": photos.index[
            patient_leaks & photos.split.notna() & (photos["rank"] > photos.groupby("patient")["rank"].transform("min"))
        ],
    }
    reasons = photos.faults.copy()
    for reason, rows in found.items():
        reasons[rows] = (reasons[rows] + f" {reason}").str.lstrip()
    return photos.assign(
        reasons=reasons,
        decision=np.select(
            [reasons == "", reasons.isin(["copy", "copy patient_in_two_splits"])], ["keep", "drop"], "look"
        ),
        duplicate_of=pd.concat([originals, likenesses]).map(photos.file),
        crosses_splits=photos.groupby("duplicate_set").split.transform("nunique") > 1,
        patient_crosses_splits=patient_leaks,
    )


def _likenesses(ranked: pd.DataFrame) -> pd.Series:
    """For each near-duplicate, the best row of its set that shows the same view."""
    best = _first_in_group(ranked, ["duplicate_set"])
    # A camera on a stand frames her alike before the acid, after it and under a filter. Those are not copies.
    views = ranked[ranked.split.isna() | (ranked["rank"] == best.map(ranked["rank"]))]
    kept = _first_in_group(views, ["duplicate_set", "stain", "stage"]).combine_first(best).astype(int)
    return kept[kept != kept.index]


def _first_in_group(rows: pd.DataFrame, keys: list[str]) -> pd.Series:
    return rows.assign(row=rows.index).groupby(keys, dropna=False).row.transform("first")
