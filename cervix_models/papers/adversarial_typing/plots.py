import math

import pandas as pd
from matplotlib.figure import Figure

from cervix_models.papers.contract import Table


def discriminator_plot(epochs: Table) -> Figure:
    """The paper's figure 5."""
    figure, lines = Figure((5.2, 3.8), layout="constrained"), pd.DataFrame(epochs)
    axes = figure.subplots()
    axes.plot(lines.epoch, lines["discriminator"], "o-", label="Training")
    axes.plot(lines.epoch, lines["validation discriminator"], "s--", label="Validation")
    axes.axhline(2 * math.log(2), linestyle=":", color="grey", label="2 ln 2: cannot tell")
    axes.set(xlabel="Epoch", ylabel="Discriminator loss")
    axes.locator_params("x", integer=True)
    axes.ticklabel_format(useOffset=False)
    axes.legend()
    return figure


def comparison_plot(table: Table) -> Figure:
    """The paper's figure 6, with every model."""
    figure = Figure((6.4, 5.2), layout="constrained")
    axes = figure.subplots()
    lines = pd.DataFrame([line | {"accuracy": line["accuracy"]["value"]} for line in table])
    lines.plot.barh("model", ["accuracy", "average precision", "average recall"], ax=axes, xlim=(0, 1))
    axes.invert_yaxis()
    axes.set(ylabel="")
    return figure
