"""The paper's Figure 2, and the losses. Its other figures show photographs, and are not drawn."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cervix_models.metrics.plots import draw_confusion


def confusion(kmeans: np.ndarray, tuned: np.ndarray) -> Figure:
    figure = Figure((4.4, 3.8), layout="constrained")
    axes = figure.subplots()
    draw_confusion(axes, kmeans, tuned)
    axes.set(xlabel="Clustering branch", ylabel="k-means pseudo-label", title="Test photographs")
    return figure


def loss_curves(masks: Mapping[str, list[float]], clustering: list[float]) -> Figure:
    figure = Figure((8, 3.4), layout="constrained")
    panels = {"Mask loss": masks, "KL divergence": {"Y-Net": clustering}}
    for axes, (title, curves) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        for name, losses in curves.items():
            axes.plot(pd.Series(losses).rolling(1 + len(losses) // 20).mean(), label=name)
        axes.set(xlabel="Step", ylabel=title)
        axes.legend()
    return figure
