"""Which rows the method learns from and is scored on, and their devices. Both are as for the default model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cervix_models.base.errors import CervixError
from cervix_models.data.sources import described, is_repeat, one_source_per_device
from cervix_models.metrics.calibration import woman_weights
from cervix_models.papers.contract import Study

FEWEST = 5  # training photographs of each device


@dataclass(frozen=True)
class DeviceRows:
    """Each with a `device` column."""

    train: pd.DataFrame
    validation: pd.DataFrame
    test: pd.DataFrame


def device_rows(study: Study) -> DeviceRows:
    """A stain changes a photograph more than a camera does, so stained views are scored but not learnt from."""
    rows = pd.concat([study.bench.rows, study.test_rows])
    rows = rows[~is_repeat(rows)].assign(device=lambda rows: described(rows, "camera"))
    unstained = rows[~rows.stage.isin(["iodine", "green"])]
    train, validation = (unstained[unstained.split == split] for split in ("train", "validation"))
    test = one_source_per_device(rows[rows.split == "test"])
    if min(one_source_per_device(train).device.nunique(), test.device.nunique()) < 2 or validation.empty:
        raise CervixError(
            f"Device clustering needs training and test photographs from two or more devices, and validation ones, "
            f"which {study.bench.data} lacks. Name each photograph's device in the `source` column of its sheet."
        )
    counts = train.device.value_counts()
    if counts.min() < FEWEST:
        raise CervixError(
            f"{counts.idxmin()} has fewer than {FEWEST} unstained training photographs. Add more, or remove its rows."
        )
    return DeviceRows(train, validation, test)


def row_weights(devices: pd.Series, balance: bool) -> np.ndarray:
    """They add up to 1. Unbalanced, k-means halves the commonest device sooner than find a rare one."""
    weights = woman_weights(devices) if balance else np.ones(len(devices))
    return weights / weights.sum()
