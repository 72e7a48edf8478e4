"""Fit the is-a-cervix gate and the stain classifier."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from PIL import Image, ImageDraw
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler, normalize

from cervix_models.errors import CervixError
from cervix_models.models.backbone import Features
from cervix_models.models.probes import Gate
from cervix_models.photo import Photo
from cervix_models.screening.stages import STAINS
from cervix_models.training.augment import Rng
from cervix_models.training.blur import TRAINING_KERNELS, blurred_photo
from cervix_models.training.data import photographs
from cervix_models.training.workbench import Workbench, collect

PER_GROUP = 200  # photographs of each source and stain
BLURRED_COPIES = 100
DRAWINGS = 60
LOST = 0.004  # of held-out cervices, for each of the gate's two tests


@dataclass(frozen=True)
class GateData:
    """`Gate.content` of each set of pictures."""

    cervices: np.ndarray
    others: np.ndarray
    kinds: np.ndarray  # of `others`
    held_out: np.ndarray  # cervices


def fit_gate(bench: Workbench) -> None:
    gate = Gate()
    _fit_stain(bench, gate)
    bench.save("encoder", gate, {"thresholds": fit_cervix_tests(gate, gate_data(bench), bench.seed)})


def _training_sample(bench: Workbench) -> pd.DataFrame:
    rows = bench.rows[bench.rows.split == "train"].sample(frac=1, random_state=bench.seed)
    rows = rows[(rows.subset != "additional") | rows.stage.isin(["iodine", "green"])]
    return rows.groupby(["source", "stage"], dropna=False).head(PER_GROUP)


def gate_data(bench: Workbench) -> GateData:
    cervices, others = _training_sample(bench), bench.others[bench.others.split == "train"]
    if others.empty:
        raise CervixError(f"Training the gate needs pictures of other things in {bench.data / 'not_cervix'}.")
    rng = np.random.default_rng(bench.seed)

    def with_blurred(rows: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
        """Blur must not decide: a blurred cervix needs a retake, not a refusal."""
        copied = rows.sample(min(BLURRED_COPIES, len(rows)), random_state=bench.seed)
        pairs = zip(photographs(copied, "blurring"), bench.boxes(copied), strict=True)
        copies = [bench.encode(blurred_photo(photo, box, rng, TRAINING_KERNELS)) for photo, box in pairs]
        return collect(Gate.content, bench.features(rows) + copies), pd.concat([rows, copied])

    things, described = with_blurred(others)
    drawn = collect(Gate.content, map(bench.encode, _drawings(rng)))
    return GateData(
        with_blurred(cervices)[0],
        np.concatenate([things, drawn]),
        np.array([*described.kind, *["drawn"] * len(drawn)]),
        collect(Gate.content, bench.features(bench.validation)),
    )


def fit_cervix_tests(gate: Gate, data: GateData, seed: int) -> dict[str, float]:
    """Each threshold is as strict as held-out cervices allow, since most pictures to refuse are of unseen kinds."""
    truth = np.repeat([1, 0], [len(data.cervices), len(data.others)])
    _fit_linear(gate.cervix, np.concatenate([data.cervices, data.others]), truth, strength=0.01)
    clusters = KMeans(Gate.PROTOTYPES, n_init=1, random_state=seed).fit(normalize(data.cervices))
    gate.prototypes.copy_(torch.tensor(normalize(clusters.cluster_centers_)))
    with torch.no_grad():
        probability, strangeness = gate.tests(torch.tensor(data.held_out))
    return {
        "cervix": min(float(probability.quantile(LOST)), 0.9),
        "strangeness": 1.1 * float(strangeness.quantile(1 - LOST)),
    }


def _fit_stain(bench: Workbench, gate: Gate) -> None:
    rows = _training_sample(bench).dropna(subset="stage")
    truth = rows.stage.map({"iodine": STAINS.index("iodine"), "green": STAINS.index("green")}).fillna(0).to_numpy(int)
    if len(set(truth)) < len(STAINS):
        raise CervixError("Training the gate needs rows whose stage is iodine, rows of green, and white-light rows.")

    def describe(features: Features) -> torch.Tensor:
        return torch.cat([Gate.content(features), Gate.colours(features)], 1)

    # Nine colour numbers would drown among 1,536 others.
    emphasis = np.repeat([1, 10], [Gate.CONTENT, Gate.COLOURS])
    _fit_linear(gate.stain, collect(describe, bench.features(rows)), truth, strength=0.003, emphasis=emphasis)


def _fit_linear(
    layer: torch.nn.Linear, inputs: np.ndarray, truth: np.ndarray, strength: float, emphasis: np.ndarray | int = 1
) -> None:
    scaler = StandardScaler().fit(inputs)
    fit = LogisticRegression(C=strength, max_iter=500).fit(scaler.transform(inputs) * emphasis, truth)
    weight = fit.coef_ * emphasis / scaler.scale_
    layer.load_state_dict(
        {"weight": torch.tensor(weight), "bias": torch.tensor(fit.intercept_ - weight @ scaler.mean_)}
    )


def _drawings(rng: Rng) -> Iterator[Photo]:
    """Blank frames, noise, shapes and text, half of them in the colours of tissue."""
    for index in range(DRAWINGS):
        tint = np.array([1, 0.6, 0.65] if index % 2 else [1, 1, 1])
        grain = rng.choice([1, 3, 12, 60, 320])
        image = Image.fromarray((rng.integers(60, 256, (grain, grain, 3)) * tint).astype(np.uint8)).resize((320, 320))
        pen = ImageDraw.Draw(image)
        for _ in range(rng.choice([0, 2, 6])):
            x, y, reach = rng.integers(20, 300, 3).tolist()
            colour = tuple((rng.integers(0, 256, 3) * tint).astype(int).tolist())
            if index % 3:
                (pen.ellipse if index % 3 == 1 else pen.rectangle)(
                    (x - reach / 2, y - reach / 2, x + reach / 2, y + reach / 2), colour
                )
            else:
                pen.text((x / 4, y), f"{rng.integers(10**17)}", colour, font_size=8 + reach / 8)
        yield Photo(image, image.size)
