"""From clusters to the cameras of a device stage: a name and a radius for each."""

from typing import Any

import numpy as np
import pandas as pd
import torch

from cervix_models.metrics.calibration import camera_radius
from cervix_models.papers.device_clustering.network import CameraClusters
from cervix_models.papers.images import in_batches
from cervix_models.training.cameras import numbered
from cervix_models.training.loop import best_device


def fit_radii(network: CameraClusters, held_out_pixels: np.ndarray) -> None:
    """On the weights as they are saved, in fp16. A cluster without held-out photographs takes the radius of all."""
    network.to(best_device()).half().float().eval().radii.fill_(1)
    distances = in_batches(lambda pixels: network(pixels)["camera_distances"], held_out_pixels, 16, best_device())
    nearest, least = pd.Series(distances.argmin(1)), pd.Series(distances.min(1))
    radii = least.groupby(nearest).agg(camera_radius).reindex(range(len(network.radii)))
    network.radii.copy_(torch.tensor(radii.fillna(camera_radius(least.to_numpy())).to_numpy()))


def name_cameras(devices: pd.Series, clusters: np.ndarray, weights: np.ndarray, count: int) -> list[dict[str, Any]]:
    """Each after the device with most weight in it. The method never looks at VIA, so it validates no camera."""
    votes = pd.crosstab(clusters, devices.to_numpy(), weights, aggfunc="sum")
    names = votes.idxmax(axis=1).reindex(range(count), fill_value="Empty cluster")
    return numbered([{"name": name, "via_validated": False} for name in names])
