"""How well clusters follow devices, under the best one-to-one matching of the two."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment


def matched_counts(devices: Any, clusters: Any) -> pd.DataFrame:
    """Devices by clusters, each cluster under the name of the device that the Hungarian algorithm pairs it with."""
    counts = pd.crosstab(np.asarray(devices), np.asarray(clusters))
    paired_devices, paired_clusters = linear_sum_assignment(counts, maximize=True)
    matched = counts.iloc[:, paired_clusters].set_axis(counts.index[paired_devices], axis=1)
    return matched.reindex(columns=counts.index, fill_value=0)


def _matched_share(table: np.ndarray) -> float:
    return float(table[linear_sum_assignment(table, maximize=True)].sum() / table.sum())


def clustering_accuracy(devices: Any, clusters: Any) -> float:
    """Each photograph counts equally."""
    return _matched_share(pd.crosstab(np.asarray(devices), np.asarray(clusters)).to_numpy())


def matched_accuracy(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """Of `camera` against `source`, with each source counting equally."""
    sources, clusters = (pd.get_dummies(rows[name]).to_numpy(float) for name in ("source", "camera"))
    tables = np.einsum("rn,ns,nc->rsc", weights, sources, clusters, optimize=True)
    return np.array([_matched_share(table) for table in np.nan_to_num(tables / tables.sum(2, keepdims=True))])
