"""Fit the is-a-cervix gate and the stain classifier."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd
import torch
from PIL import Image, ImageDraw
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler, normalize

from cervix_models.base.stages import STAINS
from cervix_models.data.augment import Rng, restyle
from cervix_models.data.blur import TRAINING_KERNELS, blurred_photo
from cervix_models.data.rows import photographs
from cervix_models.data.sources import is_repeat
from cervix_models.networks.backbone import Features
from cervix_models.networks.probes import Gate
from cervix_models.networks.registry import HEADS
from cervix_models.photos.photo import Photo
from cervix_models.training.workbench import Workbench, collect

PER_GROUP = 130  # photographs of each source and stain
COPIES = 300  # blurred, and again as many restyled, of cervices; half as many of other things
DRAWINGS = 60
LOST = 0.005  # of held-out cervices
MARGIN = 0.2  # of their spread, beyond that, for cameras that training never saw
LOST_WHEN_BLURRED = 0.02


@dataclass(frozen=True)
class GateData:
    """`Gate.content` of each set of pictures."""

    cervices: np.ndarray
    others: np.ndarray
    kinds: np.ndarray  # of `others`
    held_out: np.ndarray  # cervices
    held_out_blurred: np.ndarray


def fit_gate(bench: Workbench) -> None:
    gate, data = HEADS["encoder"](bench.encoder.config), gate_data(bench)
    _fit_stain(bench, gate)
    bench.save("encoder", gate, {"thresholds": fit_cervix_score(gate, data, bench.seed)})


def _training_sample(bench: Workbench) -> pd.DataFrame:
    rows = bench.rows[bench.rows.split == "train"].sample(frac=1, random_state=bench.seed)
    rows = rows[~is_repeat(rows) | rows.stage.notna()]
    return rows.groupby(["source", "subset", "stage"], dropna=False).head(PER_GROUP)


def _restyled(bench: Workbench, rows: pd.DataFrame, rng: Rng) -> Iterator[Features]:
    for photo, box in zip(photographs(rows, "restyling"), bench.boxes(rows), strict=True):
        yield Features.from_arrays(bench.encoder.features(restyle(bench.encoder.crop(photo, box), True, rng)))


def gate_data(bench: Workbench) -> GateData:
    """Both classes get blurred and restyled copies, so that neither focus nor a camera's look can decide."""
    cervices, others = _training_sample(bench), bench.others[bench.others.split == "train"]
    rng = np.random.default_rng(bench.seed)

    def some(rows: pd.DataFrame, count: int) -> pd.DataFrame:
        return rows.sample(min(count, len(rows)), random_state=rng)

    def blurred(rows: pd.DataFrame) -> np.ndarray:
        pairs = zip(photographs(rows, "blurring"), bench.boxes(rows), strict=True)
        return collect(Gate.content, (bench.encode(blurred_photo(*pair, rng, TRAINING_KERNELS)) for pair in pairs))

    def with_copies(rows: pd.DataFrame, count: int) -> tuple[np.ndarray, pd.DataFrame]:
        parts = [rows, some(rows, count), some(rows, count)]
        restyled = collect(Gate.content, _restyled(bench, parts[2], rng))
        content = [collect(Gate.content, bench.features(rows)), blurred(parts[1]), restyled]
        return np.concatenate(content), pd.concat(parts)

    things, described = with_copies(others, COPIES // 2)
    drawn = collect(Gate.content, map(bench.encode, _drawings(rng)))
    return GateData(
        with_copies(cervices, COPIES)[0],
        np.concatenate([things, drawn]),
        np.array([*described.kind, *["drawn"] * len(drawn)]),
        collect(Gate.content, bench.features(bench.validation)),
        blurred(some(bench.validation, COPIES // 2)),
    )


@torch.no_grad()
def fit_cervix_score(gate: Gate, data: GateData, seed: int) -> dict[str, float]:
    """The bar is as high as held-out cervices allow, since most pictures to refuse are of kinds never seen."""
    clusters = KMeans(Gate.PROTOTYPES, n_init=1, random_state=seed).fit(normalize(data.cervices))
    gate.prototypes.copy_(torch.tensor(normalize(clusters.cluster_centers_)))
    truth = np.repeat([1, 0], [len(data.cervices), len(data.others)])
    direction = _fit_linear(np.concatenate([data.cervices, data.others]), truth, strength=0.1)["weight"][0].float()
    held_out, blurred = (gate.with_distance(torch.tensor(part)) for part in (data.held_out, data.held_out_blurred))
    # Equal say for both: a fit would give it all to the classifier, which is perfect on the kinds it has seen.
    weight = torch.cat([direction / (held_out[:, :-1] @ direction).std(), -1 / held_out[:, -1:].std(0)]).half().float()
    scores = held_out @ weight
    bar = scores.quantile(LOST) - MARGIN * scores.std()
    gate.cervix.load_state_dict({"weight": weight[None], "bias": -bar[None]})
    return {"cervix": 0.5, "spoilt_cervix": min(float(gate.cervix(blurred).sigmoid().quantile(LOST_WHEN_BLURRED)), 0.5)}


def _fit_stain(bench: Workbench, gate: Gate) -> None:
    rows = _training_sample(bench).dropna(subset="stage")
    # With restyled copies, or a warm lamp would pass for iodine.
    copied = rows.sample(min(COPIES, len(rows)), random_state=bench.seed)
    features = chain(bench.features(rows), _restyled(bench, copied, np.random.default_rng(bench.seed)))
    truth = (
        pd.concat([rows, copied]).stage.map({stain: code for code, stain in enumerate(STAINS)}).fillna(0).to_numpy(int)
    )
    emphasis = np.repeat([1, 10], [gate.content_size, Gate.COLOURS])  # nine colour numbers would drown among the rest
    gate.stain.load_state_dict(_fit_linear(collect(Gate.with_colours, features), truth, 0.005, emphasis))


def _fit_linear(
    inputs: np.ndarray, truth: np.ndarray, strength: float, emphasis: np.ndarray | int = 1
) -> dict[str, torch.Tensor]:
    scaler = StandardScaler().fit(inputs)
    fit = LogisticRegression(C=strength, max_iter=500).fit(scaler.transform(inputs) * emphasis, truth)
    weight = fit.coef_ * emphasis / scaler.scale_
    return {"weight": torch.tensor(weight), "bias": torch.tensor(fit.intercept_ - weight @ scaler.mean_)}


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
