"""Whether the clusters follow severity, or something else that the pictures show."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_mutual_info_score

from cervix_models.metrics.scores import auc
from cervix_models.papers.contract import Table
from cervix_models.papers.ynet.lesions import Lesions
from cervix_models.papers.ynet.overlap import interval


def traits(lesions: Lesions) -> pd.DataFrame:
    """1 or 0 for each row, and NaN where it is not known. The last is no sign of disease, and shows a shortcut."""
    rows = lesions.rows
    train = rows.split == "train"
    area = pd.Series(lesions.masks.mean((1, 2)), rows.index).where(rows.lesion_mask.notna())
    brightness = pd.Series(lesions.pixels.mean((1, 2, 3)), rows.index)
    abnormal = (rows.via_class >= 1).where(rows.via_class >= 0)
    columns = {
        "VIA abnormal": abnormal,
        # Sources differ in their share of abnormal women, so clusters of cameras could pass for clusters of severity.
        **{f"VIA abnormal, within {source}": part for source, part in abnormal.groupby(rows.source)},
        "VIA suspicious of cancer": (rows.via_class == 2).where(rows.via_class >= 0),
        "Biopsy high grade or worse": rows.histology.isin(["high_grade", "invasive"]).where(rows.histology.notna()),
        "Lesion larger than the median": (area > area[train].median()).where(area.notna()),
        "Picture brighter than the median": brightness > brightness[train].median(),
    }
    return pd.DataFrame(columns, rows.index).astype(float)


def trait_table(rows: pd.DataFrame, known: pd.DataFrame, clusters: np.ndarray) -> Table:
    """Clusters have no order, so each is scored by a trait's share in its training rows. An AUC of 0.5 is no link."""
    table, train = [], rows.split == "train"
    for name, trait in known.items():
        test = (rows.split == "test") & trait.notna()
        if trait[train].nunique() == trait[test].nunique() == 2:
            shares = trait[train].groupby(clusters[train]).mean()
            scores = shares.reindex(clusters[test]).fillna(trait[train].mean())
            table.append(
                {
                    "Trait": name,
                    "Test photographs": int(test.sum()),
                    "AUC of the cluster": interval(rows[test], partial(auc, scores, trait[test])),
                    "Adjusted mutual information": round(adjusted_mutual_info_score(trait[test], clusters[test]), 3),
                }
            )
    return table


def cluster_table(rows: pd.DataFrame, known: pd.DataFrame, clusters: np.ndarray) -> Table:
    """Each cluster's test photographs, and the share of them with each trait."""
    test = rows.split == "test"
    groups = known[test].dropna(axis=1, how="all").groupby(clusters[test])
    return [
        {"Cluster": cluster, "Test photographs": len(members), **members.mean().round(2).to_dict()}
        for cluster, members in groups
    ]
