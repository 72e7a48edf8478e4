"""Training one classifier until its validation accuracy stops rising."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import cv2
import numpy as np
import pandas as pd
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from cervix_models.base.files import atomic_write
from cervix_models.metrics.calibration import woman_weights
from cervix_models.papers.adversarial_typing.losses import class_weights
from cervix_models.papers.adversarial_typing.settings import Settings, Weighting
from cervix_models.papers.adversarial_typing.splits import Split
from cervix_models.papers.contract import Table
from cervix_models.papers.images import in_batches
from cervix_models.papers.vgg import imagenet_input
from cervix_models.training.loop import Losses, Run, alternate, best_device, constant_rate, mixed_precision

MOST_DEGREES = 15

Batch = tuple[Tensor, Tensor]  # standardised images, and their labels
Phases = list[tuple[torch.optim.Optimizer, Losses]]


class Learner(nn.Module, ABC):
    """Maps standardised images to logits, and knows how it is trained."""

    @abstractmethod
    def phases(self, batches: Iterator[Batch], weights: Tensor) -> Phases: ...

    def watch(self, logits: np.ndarray) -> dict[str, float]:
        """What to record of the validation rows, besides accuracy."""
        return {}


def adam(rates: Iterable[tuple[nn.Module, float]]) -> torch.optim.Adam:
    return torch.optim.Adam([{"params": part.parameters(), "lr": rate} for part, rate in rates if rate], fused=True)


def augment(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    centre = (len(pixels) - 1) / 2
    turn = cv2.getRotationMatrix2D((centre, centre), rng.uniform(-MOST_DEGREES, MOST_DEGREES), 1)
    turned = cv2.warpAffine(pixels, turn, pixels.shape[:2], borderMode=cv2.BORDER_REFLECT)
    return turned[:, ::-1] if rng.random() < 0.5 else turned


def shuffled(count: int, start: int, stop: int, seed: int) -> np.ndarray:
    """A stretch of an endless order, in which no row comes again until all have come."""
    rounds = range(start // count, stop // count + 1)
    order = np.concatenate([np.random.default_rng([seed, each]).permutation(count) for each in rounds])
    return order[start % count :][: stop - start]


@dataclass(frozen=True)
class Trainer:
    pixels: np.ndarray  # a row's index is its place here
    settings: Settings
    seed: int

    def predict(self, model: Learner, rows: pd.DataFrame) -> np.ndarray:
        device = best_device()
        model.eval()
        with mixed_precision(device):
            return in_batches(lambda batch: model(imagenet_input(batch)), self.pixels[rows.index], device=device)

    def fit(self, model: Learner, split: Split, weighting: Weighting, folder: Path) -> Table:
        """Leave `model` as it was after its best epoch, and return a line for each epoch. Resumes from `folder`."""
        best, record, latest = folder / "best.safetensors", folder / "epochs.json", folder / f"{folder.name}.latest"
        model.to(best_device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
        epochs: Table = json.loads(record.read_bytes()) if record.exists() else []
        while len(epochs) < min(self.settings.epochs, best_epoch(epochs) + self.settings.patience):
            line = self._train_epoch(model, split.train, weighting, len(epochs), latest)
            epochs.append(line | self._validate(model, split.validation))
            if best_epoch(epochs) == len(epochs):
                with atomic_write(best) as partial:
                    save_file({name: value.contiguous() for name, value in model.state_dict().items()}, partial)
            with atomic_write(record) as partial:
                partial.write_text(json.dumps(epochs))
        latest.unlink(missing_ok=True)
        model.load_state_dict(load_file(best))
        return epochs

    def _train_epoch(
        self, model: Learner, rows: pd.DataFrame, weighting: Weighting, done: int, checkpoint: Path
    ) -> dict[str, float]:
        size, labels, device = self.settings.batch_size, torch.tensor(rows.label.to_numpy()), best_device()
        steps = math.ceil((self.settings.epoch_size or len(rows)) / size)
        order = shuffled(len(rows), done * steps * size, (done + 1) * steps * size, self.seed)
        rng = np.random.default_rng([self.seed, done, 1])

        def batch(chosen: np.ndarray) -> Batch:
            views = np.stack([augment(pixels, rng) for pixels in self.pixels[rows.index[chosen]]])
            return imagenet_input(torch.tensor(views, device=device)), labels[chosen].to(device)

        phases = model.phases(map(batch, order.reshape(steps, size)), class_weights(labels, weighting))
        # The loop takes its weights and moments from the checkpoint, so each call carries on from the last.
        run = Run((done + 1) * steps, checkpoint, self.seed, save_every=steps)
        history = alternate(model, phases, run, self.settings.average_over, schedule=constant_rate, clip=math.inf)
        return {"epoch": done + 1} | {name: fmean(values[-steps:]) for name, values in history.items()}

    def _validate(self, model: Learner, rows: pd.DataFrame) -> dict[str, float]:
        logits = self.predict(model, rows)
        accuracy = float(np.average(logits.argmax(1) == rows.label, weights=woman_weights(rows.patient)))
        return {f"validation {name}": value for name, value in ({"accuracy": accuracy} | model.watch(logits)).items()}


def best_epoch(epochs: Table) -> int:
    """Counted from 1, and the first of equals; 0 before there is any."""
    return max(epochs, key=lambda line: line["validation accuracy"])["epoch"] if epochs else 0
