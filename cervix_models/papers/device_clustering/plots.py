"""t-SNE maps of features and codes, coloured by device."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

PER_DEVICE = 300  # more would hide the rarer devices
MARKERS = "o^sDvP"


def tsne_maps(spaces: Mapping[str, np.ndarray], devices: pd.Series, seed: int) -> Figure:
    shuffled = devices.reset_index(drop=True).sample(frac=1, random_state=seed)
    rows = shuffled.groupby(shuffled).head(PER_DEVICE)
    figure = Figure((4.4 * len(spaces), 4.4), layout="constrained")
    for axes, (title, points) in zip(figure.subplots(1, len(spaces), squeeze=False)[0], spaces.items(), strict=True):
        places = TSNE(perplexity=min(30, (len(rows) - 1) / 3), random_state=seed).fit_transform(points[rows.index])
        for index, device in enumerate(sorted(set(rows))):
            axes.scatter(*places[rows == device].T, s=9, marker=MARKERS[index % len(MARKERS)], label=device)
        axes.set(title=title, xticks=[], yticks=[])
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure
