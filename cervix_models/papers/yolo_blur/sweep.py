"""How well each threshold on the Fourier score tells photographs from blurred ones: the paper's Figure 1."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import tukey_hsd

from cervix_models.data.sources import is_repeat
from cervix_models.papers.contract import Table
from cervix_models.papers.yolo_blur.labels import fourier_scores
from cervix_models.papers.yolo_blur.settings import Settings

THRESHOLDS = np.arange(-200, 201) / 10


@dataclass(frozen=True)
class Sweep:
    """Fourier scores of clear photographs, and of each blurred set that is to be told from them."""

    clear: np.ndarray
    blurred: dict[str, np.ndarray]

    def rates(self, name: str, thresholds: np.ndarray | float = THRESHOLDS) -> dict[str, np.ndarray]:
        """Blurry is the positive class. In accuracy the two sets count equally, whatever their sizes."""
        sensitivity = np.less.outer(self.blurred[name], thresholds).mean(0)
        specificity = np.greater_equal.outer(self.clear, thresholds).mean(0)
        return {"Accuracy": (sensitivity + specificity) / 2, "Sensitivity": sensitivity, "Specificity": specificity}

    def peak(self, name: str) -> tuple[float, float]:
        """The middle one of the thresholds with the best accuracy, and that accuracy."""
        accuracy = self.rates(name)["Accuracy"]
        best = THRESHOLDS[np.isclose(accuracy, accuracy.max())]
        return float(best[len(best) // 2]), float(accuracy.max())

    def alike(self) -> dict[str, list[str]]:
        """For each blurred set, the others whose mean score Tukey's test cannot tell from its own at 5%."""
        sets = {"clear": self.clear, **self.blurred}
        chances = pd.DataFrame(tukey_hsd(*sets.values()).pvalue, list(sets), list(sets))
        return {name: [other for other in sets if other != name and chances[name][other] > 0.05] for name in sets}


def run_sweeps(training: pd.DataFrame, settings: Settings, seed: int) -> dict[str, Sweep]:
    """Gaussian blur on each device's full-size photographs, and real faults on those with a `usable` tag."""
    sweeps = {}
    for device, own in training[~is_repeat(training) & (training.usable != "no")].groupby("device"):
        if len(sample := own.sample(min(len(own), settings.sweep_photographs), random_state=seed)) > 1:
            blurred = {
                f"sigma {sigma:g}": fourier_scores(sample.assign(sigma=sigma)) for sigma in settings.sweep_sigmas
            }
            sweeps[str(device)] = Sweep(sample.score.to_numpy(), blurred)
    kept, discarded = (training.score[training.usable == tag].to_numpy() for tag in ("yes", "no"))
    if min(len(kept), len(discarded)) > 1:
        sweeps["tagged usable"] = Sweep(kept, {"tagged unusable": discarded})
    return sweeps


def sweep_table(sweeps: dict[str, Sweep], threshold: float) -> Table:
    table = []
    for clear, sweep in sweeps.items():
        alike = sweep.alike()
        for name, scores in sweep.blurred.items():
            best, accuracy = sweep.peak(name)
            rates = sweep.rates(name, threshold)
            table.append(
                {
                    "Clear set": f"{clear} ({len(sweep.clear)})",
                    "Blurry set": f"{name} ({len(scores)})",
                    "Mean scores": f"{sweep.clear.mean():.1f}, {scores.mean():.1f}",
                    "Best threshold": best,
                    "Best accuracy": round(accuracy, 3),
                    **{f"{rate} at {threshold:g}": round(float(value), 3) for rate, value in rates.items()},
                    "Not told from (Tukey)": ", ".join(alike[name]) or "none",
                }
            )
    return table
