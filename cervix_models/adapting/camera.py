"""Add a clinic's camera to those that the device stage knows."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.spatial.distance import cdist

from cervix_models.metrics.calibration import camera_radius
from cervix_models.networks.probes import DeviceHead

SAME_CAMERA = 0.2  # a known camera that would claim this share of the clinic's photographs is the clinic's own


def register(
    head: DeviceHead, cameras: list[dict[str, Any]], camera: dict[str, Any], places: np.ndarray, patients: pd.Series
) -> list[dict[str, Any]]:
    """Change `head` in place, and return its new list of cameras. `places` are the photographs' `camera_features`."""
    others = np.array([places[patients != patient].mean(0) for patient in patients])
    distances = np.linalg.norm(places - others, axis=1)
    radius = camera_radius(distances)
    known = cdist(places, head.centres.numpy()) / head.radii.numpy()
    keep = (known < np.minimum(distances / radius, 1)[:, None]).mean(0) < SAME_CAMERA
    head.centres.data = torch.cat([head.centres[keep], torch.tensor(places.mean(0, keepdims=True))])
    head.radii.data = torch.cat([head.radii[keep], torch.tensor([radius])])
    return [*(old for old, kept in zip(cameras, keep, strict=True) if kept), camera]
