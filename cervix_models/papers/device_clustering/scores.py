"""How well clusters follow devices (ACC, NMI), and how tight they are (inertia, Dunn index)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import normalized_mutual_info_score, pairwise_distances_argmin, pairwise_distances_chunked

from cervix_models.data.sources import one_source_per_device
from cervix_models.metrics.clusters import clustering_accuracy, matched_accuracy, matched_counts
from cervix_models.metrics.intervals import estimate
from cervix_models.papers.contract import Table
from cervix_models.papers.device_clustering.devices import DeviceRows


@dataclass(frozen=True)
class Clustering:
    train: np.ndarray  # each row's features or code
    test: np.ndarray
    centres: np.ndarray

    def nearest(self, codes: np.ndarray) -> np.ndarray:
        """Which is also the cluster with the largest soft assignment."""
        return pairwise_distances_argmin(codes, self.centres)

    def assigned(self, rows: DeviceRows) -> dict[str, pd.DataFrame]:
        parts = {"Training": (rows.train, self.train), "Hold-out": (rows.test, self.test)}
        return {
            name: one_source_per_device(part.assign(camera=self.nearest(codes)))
            for name, (part, codes) in parts.items()
        }


def inertia(codes: np.ndarray, centres: np.ndarray, clusters: np.ndarray) -> float:
    return float(np.square(codes - centres[clusters]).sum())


def dunn_index(codes: np.ndarray, clusters: np.ndarray) -> float | None:
    """The least distance between two clusters' points, over the greatest within one. `None` for a single cluster."""

    def extremes(distances: np.ndarray, start: int) -> tuple[np.ndarray, np.ndarray]:
        same = clusters[start : start + len(distances), None] == clusters
        return np.where(same, np.inf, distances).min(1), np.where(same, distances, 0).max(1)

    between, within = np.hstack(list(pairwise_distances_chunked(codes, reduce_func=extremes, working_memory=128)))
    return float(between.min() / within.max()) if np.isfinite(between.min()) and within.max() else None


def score(method: str, clustering: Clustering, rows: DeviceRows) -> dict[str, Any]:
    """A row of Table I or III. Balanced ACC is the default model's measure; inertia and Dunn are of training rows."""
    assigned, clusters = clustering.assigned(rows), clustering.nearest(clustering.train)
    figures: dict[str, Any] = {"Method": method}
    for name, part in assigned.items():
        figures[f"{name} ACC"] = clustering_accuracy(part.device, part.camera)
        figures[f"{name} NMI"] = normalized_mutual_info_score(part.device, part.camera)
    return figures | {
        "Hold-out balanced ACC": estimate(assigned["Hold-out"], matched_accuracy),
        "Inertia": inertia(clustering.train, clustering.centres, clusters),
        "Dunn index": dunn_index(clustering.train, clusters),
    }


def confusion(clustering: Clustering, rows: DeviceRows) -> Table:
    return [
        {"Rows": name, "Device": device, **counts}
        for name, part in clustering.assigned(rows).items()
        for device, counts in matched_counts(part.device, part.camera).to_dict("index").items()
    ]
