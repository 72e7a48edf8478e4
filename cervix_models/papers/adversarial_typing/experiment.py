"""Table 1 on the patient split, the same method on a random split, and the folds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from cervix_models.data.rows import photographs
from cervix_models.papers.adversarial_typing import scoring
from cervix_models.papers.adversarial_typing.autoencoder import AdversarialAutoencoder
from cervix_models.papers.adversarial_typing.baselines import UNCROPPED, TunedResNet
from cervix_models.papers.adversarial_typing.cropping import classical_box
from cervix_models.papers.adversarial_typing.fitting import Learner, Trainer
from cervix_models.papers.adversarial_typing.plots import comparison_plot, discriminator_plot
from cervix_models.papers.adversarial_typing.settings import Baseline, Settings, Weighting
from cervix_models.papers.adversarial_typing.splits import Split, patient_folds, patient_split, random_split, typed_rows
from cervix_models.papers.contract import Outcome, Study, Table
from cervix_models.preprocessing import WHOLE_FRAME, crop

METHOD = {"none": "Autoencoder", "balanced": "Autoencoder, weights 1/n", "root": "Autoencoder, weights 1/sqrt(n)"}


@dataclass(frozen=True)
class Trial:
    """A trained model."""

    model: Learner
    trainer: Trainer
    epochs: Table

    def logits(self, rows: pd.DataFrame) -> np.ndarray:
        return self.trainer.predict(self.model, rows)

    def answers(self, rows: pd.DataFrame) -> pd.DataFrame:
        return scoring.answers(rows, self.logits(rows))


class Trials:
    def __init__(self, study: Study, settings: Settings, rows: pd.DataFrame) -> None:
        self.study, self.settings, size = study, settings, settings.image_size
        cropped, whole = np.empty((2, len(rows), size, size, 3), np.uint8)
        for index, photo in enumerate(photographs(rows, "cropping")):
            cropped[index] = crop(photo.image, classical_box(photo.image), size)
            whole[index] = crop(photo.image, WHOLE_FRAME, size)
        self.cropped, self.whole = Trainer(cropped, settings, study.seed), Trainer(whole, settings, study.seed)

    def method(self, weighting: Weighting, split: Split) -> Trial:
        torch.manual_seed(self.study.seed)
        return self._fit(AdversarialAutoencoder(self.settings), self.cropped, split, weighting, f"weights-{weighting}")

    def baseline(self, name: Baseline, split: Split) -> Trial:
        torch.manual_seed(self.study.seed)
        trainer = self.whole if name == UNCROPPED else self.cropped
        return self._fit(TunedResNet(name, self.settings.pretrained), trainer, split, "root", name)

    def _fit(self, model: Learner, trainer: Trainer, split: Split, weighting: Weighting, name: str) -> Trial:
        folder = self.study.checkpoints / f"{split.name}-{name}"
        return Trial(model, trainer, trainer.fit(model, split, weighting, folder))

    def compare(self, split: Split) -> dict[str, pd.DataFrame]:
        """Every model's answers for the held-out rows."""
        rows, settings = split.held_out, self.settings
        return (
            {METHOD[weighting]: self.method(weighting, split).answers(rows) for weighting in settings.weightings}
            | {name: self.baseline(name, split).answers(rows) for name in settings.baselines}
            | {"Always the commonest type": scoring.commonest_type(split.train, rows)}
        )


def run(study: Study, settings: Settings) -> Outcome:
    rows = typed_rows(study)
    official = patient_split(rows)
    shuffled = random_split(rows, study.seed) if settings.random_split else None
    folds = patient_folds(official, settings.folds, study.seed)
    trials = Trials(study, settings, rows)

    saved = trials.method(settings.weightings[0], official)
    slope, offsets = scoring.fit_calibration(saved.logits(official.validation), official.validation)
    calibrated = scoring.answers(official.held_out, slope * saved.logits(official.held_out) + offsets)
    answers = trials.compare(official) | {"Saved: the first, calibrated on validation rows": calibrated}
    comparison = [{"model": name, **scoring.scores(said)} for name, said in answers.items()]
    tables = {"Table 1, on test rows split by patient": comparison}
    if shuffled:
        tables["A random split beside the patient split"] = _leak_table(trials, saved, official, shuffled)
    if folds:
        tables[f"Table 1, in {len(folds)} folds by patient"] = _fold_table([trials.compare(fold) for fold in folds])
    tables["Training of the saved model"] = [
        {key: round(value, 4) for key, value in line.items()} for line in saved.epochs
    ]

    encoder = saved.model.get_submodule("encoder")
    encoder.get_buffer("calibration.slope").fill_(slope)
    encoder.get_buffer("calibration.offset").copy_(torch.tensor(offsets))
    plots = {"discriminator-loss": discriminator_plot(saved.epochs), "table-1": comparison_plot(comparison)}
    return Outcome(encoder.cpu(), {"image_size": settings.image_size, "crop_margin": 0.0}, tables, plots)


def _leak_table(trials: Trials, saved: Trial, official: Split, shuffled: Split) -> Table:
    """The random split's model is also scored on the official test rows, so that only the rows differ."""
    leaky = trials.method(trials.settings.weightings[0], shuffled)
    held = leaky.answers(shuffled.held_out)
    cases = [
        (official, "official test rows", saved.answers(official.held_out)),
        (shuffled, "official test rows", leaky.answers(official.held_out)),
        (shuffled, "its held-out rows, without repeat shots", held[held.scored]),
        (shuffled, "all its held-out rows, as in the paper", held),
        (shuffled, "those of women seen in training", held[held.patient.isin(shuffled.train.patient)]),
        (shuffled, "those of other women", held[~held.patient.isin(shuffled.train.patient)]),
    ]
    table = []
    for split, which, said in cases:
        if not said.empty:
            nearest = scoring.nearest_photograph(trials.cropped.pixels, split.train, said)
            table.append(
                {
                    "split": split.name,
                    "scored on": which,
                    "photographs": len(said),
                    "accuracy": scoring.accuracy(said),
                    "nearest photograph": scoring.accuracy(nearest),
                    "commonest type": scoring.accuracy(scoring.commonest_type(split.train, said)),
                }
            )
    return table


def _fold_table(folds: list[dict[str, pd.DataFrame]]) -> Table:
    """Each photograph is held out once, so the folds' answers are pooled."""
    return [{"model": name, **scoring.scores(pd.concat(fold[name] for fold in folds))} for name in folds[0]]
