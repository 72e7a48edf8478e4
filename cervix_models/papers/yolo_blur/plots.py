"""The paper's Figure 1, and the loss curves."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from cervix_models.papers.yolo_blur.sweep import THRESHOLDS, Sweep
from cervix_models.training.loop import History


def plot_sweeps(sweeps: Mapping[str, Sweep], threshold: float) -> Figure:
    """A column for each clear set: the scores, then each rate against the threshold."""
    figure = Figure((3.6 * len(sweeps), 9), layout="constrained")
    panels = figure.subplots(4, len(sweeps), sharex=True, squeeze=False).T
    for (clear, sweep), (scores, *curves) in zip(sweeps.items(), panels, strict=True):
        sets = {"clear": sweep.clear, **sweep.blurred}
        scores.boxplot(list(sets.values()), tick_labels=list(sets), orientation="horizontal")
        scores.set_title(clear)
        for name in sweep.blurred:
            for axes, (rate, values) in zip(curves, sweep.rates(name).items(), strict=True):
                axes.plot(THRESHOLDS, values, label=name)
                axes.set_ylabel(rate)
        for axes in (scores, *curves):
            axes.axvline(threshold, color="grey", linestyle=":")
        curves[1].legend(fontsize="small")
    figure.supxlabel("Fourier score")
    return figure


def plot_losses(histories: Mapping[str, History]) -> Figure:
    figure = Figure((4.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for trained_on, history in histories.items():
        axes.plot(pd.DataFrame(history).sum(axis=1).rolling(20, min_periods=1).mean(), label=trained_on)
    axes.set(xlabel="Step", ylabel="Training loss")
    axes.legend(title="Trained on")
    return figure
