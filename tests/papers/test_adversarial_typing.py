import json
import math
from dataclasses import replace
from itertools import repeat

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image, ImageDraw
from scipy.special import softmax
from sklearn import metrics
from timm.models.resnet import BasicBlock, ResNet

from cervix_models.base.errors import CervixError
from cervix_models.data.rows import photographs
from cervix_models.papers import vgg
from cervix_models.papers.adversarial_typing import baselines, losses, scoring, splits, stage
from cervix_models.papers.adversarial_typing.autoencoder import AdversarialAutoencoder
from cervix_models.papers.adversarial_typing.cropping import classical_box
from cervix_models.papers.adversarial_typing.experiment import Trials, run
from cervix_models.papers.adversarial_typing.fitting import Trainer, best_epoch, shuffled
from cervix_models.papers.adversarial_typing.network import Maps, build
from cervix_models.papers.adversarial_typing.settings import Settings
from cervix_models.preprocessing import WHOLE_FRAME

SMALL = Settings(image_size=32, style_size=4, pretrained=False, learning_rate=1e-3, epochs=1, epoch_size=8, folds=0)


@pytest.fixture(autouse=True)
def narrow_networks(monkeypatch):
    monkeypatch.setattr(vgg, "BLOCKS", [[width // 16 + 4 for width in block] for block in vgg.BLOCKS])
    small = {"block": BasicBlock, "layers": (1, 1, 1, 1), "channels": (8, 8, 8, 8), "num_classes": 3}
    monkeypatch.setattr(baselines.timm, "create_model", lambda *_, **__: ResNet(**small))


def test_losses_follow_the_papers_equations():
    on_real, on_fake = torch.tensor([[0.2, 0.8]]).log(), torch.tensor([[0.7, 0.3]]).log()
    assert losses.discriminator_loss(on_real, on_fake) == pytest.approx(-math.log(0.8) - math.log(0.7))
    assert losses.generator_loss(on_fake) == pytest.approx(-math.log(0.3))
    rebuilt = torch.tensor([[1.0, 2, 0], [0, 0, 3]])
    assert losses.reconstruction_loss(rebuilt, torch.zeros(2, 3)) * 3 == pytest.approx((5 + 9) / 2)
    logits, labels = torch.tensor([[0.5, 0.3, 0.2], [0.1, 0.1, 0.8]]).log(), torch.tensor([0, 2])
    weighted = losses.classification_loss(logits, labels, torch.tensor([3.0, 9, 1]))
    assert weighted == pytest.approx(-(3 * math.log(0.5) + math.log(0.8)) / 4)


@pytest.mark.parametrize(
    ("weighting", "expected"), [("none", [1, 1, 1]), ("balanced", [1, 1 / 9, 1 / 4]), ("root", [1, 1 / 3, 1 / 2])]
)
def test_class_weights(weighting, expected):
    assert losses.class_weights(torch.tensor([0] + [1] * 9 + [2] * 4), weighting).tolist() == pytest.approx(expected)


def test_scores_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    rows, logits = pd.DataFrame({"patient": range(60), "label": rng.integers(3, size=60)}), rng.normal(size=(60, 3))
    found, said = scoring.scores(scoring.answers(rows, logits)), logits.argmax(1)
    found["accuracy"] = found["accuracy"]["value"]
    expected = {
        "accuracy": metrics.accuracy_score(rows.label, said),
        "average precision": metrics.precision_score(rows.label, said, average="macro"),
        "average recall": metrics.recall_score(rows.label, said, average="macro"),
        "log loss": metrics.log_loss(rows.label, softmax(logits, 1)),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-4)


def test_calibration_undoes_overconfidence_and_a_wrong_mix_of_types():
    rng = np.random.default_rng(0)
    true = rng.normal(size=(4000, 3))
    rows = pd.DataFrame({"patient": range(4000), "label": (true + rng.gumbel(size=true.shape)).argmax(1)})
    slope, offsets = scoring.fit_calibration(2 * true + [2, 0, -2], rows)
    assert [slope, *offsets] == pytest.approx([0.5, -1, 0, 1], abs=0.1)


def test_the_crop_finds_a_red_disc_inside_a_dark_surround():
    image = Image.new("RGB", (400, 400))
    ImageDraw.Draw(image).ellipse((20, 20, 380, 380), (150, 140, 135))
    ImageDraw.Draw(image).ellipse((140, 100, 300, 260), (200, 90, 110))
    assert classical_box(image) == pytest.approx((0.35, 0.25, 0.75, 0.65), abs=0.05)
    assert classical_box(Image.new("RGB", (64, 48))) == WHOLE_FRAME
    x0, y0, x1, y1 = classical_box(Image.new("RGB", (64, 48), "white"))
    assert 0 <= x0 < 0.5 < x1 <= 1 and 0 <= y0 < 0.5 < y1 <= 1


def moved_by_each_phase(model):
    batch = torch.randn(8, 3, 32, 32), torch.arange(8) % 3
    for optimiser, phase in model.train().phases(repeat(batch), torch.ones(3)):
        before = {name: value.clone() for name, value in model.state_dict().items()}
        optimiser.zero_grad()
        sum(phase(None).values()).backward()
        optimiser.step()
        yield {name for name, value in model.state_dict().items() if not value.equal(before[name])}


def test_each_phase_moves_only_its_own_weights():
    moved = list(moved_by_each_phase(AdversarialAutoencoder(replace(SMALL, frozen_blocks=2, decoder_width=0.5))))
    parts = [{name.split(".")[0] for name in names} for names in moved]
    assert parts == [{"encoder", "style", "decoder"}, {"discriminator"}, {"encoder"}, {"encoder"}]
    assert {name.split(".")[2] for name in set.union(*moved) if name.startswith("encoder.blocks")} == {"2", "3", "4"}


def test_the_encoder_is_vgg_and_the_decoder_reads_its_maxima():
    model, images = AdversarialAutoencoder(SMALL), torch.randn(2, 3, 32, 32)
    plain = vgg.vgg16_convolutions()
    plain.load_state_dict(dict(zip(plain.state_dict(), model.encoder.blocks.parameters(), strict=True)))
    top = model.encoder.climb(Maps(images))
    assert torch.allclose(top.values, plain(images))
    rebuilt = model.decoder(torch.ones(2, 7), top.maxima)
    assert rebuilt.shape == images.shape and not torch.allclose(rebuilt[0], rebuilt[1])


def test_baselines_tune_what_the_paper_says():
    def rates(name):
        [(optimiser, _)] = baselines.TunedResNet(name, False).phases(iter([]), torch.ones(3))
        return [group["lr"] for group in optimiser.param_groups]

    assert list(moved_by_each_phase(baselines.TunedResNet("BL1", False))) == [{"resnet.fc.weight", "resnet.fc.bias"}]
    assert rates("BL2") == pytest.approx([1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8])
    assert rates("BL3") == rates("BL4") == [1e-3] * 6


def test_short_epochs_cover_every_row_before_any_repeats():
    order = np.concatenate([shuffled(10, start, start + 4, 0) for start in range(0, 20, 4)])
    assert sorted(order[:10]) == sorted(order[10:]) == list(range(10))


def test_only_the_random_split_shares_women_and_none_takes_test_rows(drawn_study):
    rows = splits.typed_rows(drawn_study)
    official, random = splits.patient_split(rows), splits.random_split(rows, 0)
    folds = splits.patient_folds(official, 5, 0)
    assert set(official.held_out.split) == {"test"} and set(official.held_out.subset) == {"main"}
    assert set(random.train.patient) & set(random.held_out.patient)
    assert not set(random.train.index) & set(random.held_out.index)
    for split in (official, *folds):
        assert not set(split.held_out.patient) & {*split.train.patient, *split.validation.patient}
    for split in (random, *folds):
        assert "test" not in {*split.train.split, *split.validation.split, *split.held_out.split}
    assert sorted(pd.concat(fold.held_out for fold in folds).index) == list(official.train.query("scored").index)


def test_it_learns_the_drawn_types_and_the_saved_stage_repeats_them(drawn_study):
    settings = replace(SMALL, epochs=4, epoch_size=320, weightings=("none",), baselines=(), random_split=False)
    outcome = run(drawn_study, settings)
    epochs = outcome.tables["Training of the saved model"]
    assert epochs[-1]["reconstruction"] < 0.8 * epochs[0]["reconstruction"]
    assert epochs[-1]["discriminator"] == pytest.approx(2 * math.log(2), abs=0.1)

    model, rows, said = build(outcome.config), drawn_study.test_rows, []
    model.load_state_dict(outcome.model.state_dict())
    for photo in photographs(rows):
        outputs = model(torch.tensor(stage.prepare(photo, WHOLE_FRAME, outcome.config)["pixels"]))
        said.append(stage.interpret(outputs, photo, WHOLE_FRAME, outcome.config)["type_probabilities"].tolist())
    truth = rows.cervix_type.to_numpy(int) - 1
    assert np.mean(np.argmax(said, 1) == truth) >= 0.75
    main = (rows.subset == "main").to_numpy()
    reported = outcome.tables["Table 1, on test rows split by patient"][-1]["log loss"]
    assert -np.log(np.array(said)[main, truth[main]]).mean() == pytest.approx(reported, abs=0.05)


def test_every_model_is_scored_on_the_test_rows_and_in_five_folds(drawn_study):
    outcome = run(drawn_study, replace(SMALL, folds=5, weightings=("root", "balanced")))
    table, leak, folds, _ = outcome.tables.values()
    names = ["Autoencoder, weights 1/sqrt(n)", "Autoencoder, weights 1/n", "BL1", "BL2", "BL3", "BL4"]
    assert [line["model"] for line in table[:6]] == [line["model"] for line in folds[:6]] == names
    assert folds[0]["photographs"] == len(drawn_study.bench.rows.query("split == 'train' and subset == 'main'"))
    assert leak[0]["accuracy"] == table[0]["accuracy"] and leak[1]["split"] == "random"
    assert len(outcome.plots["discriminator-loss"].axes[0].lines) == 3


def test_an_interrupted_run_ends_where_an_unbroken_one_does(drawn_study, tmp_path, monkeypatch):
    rows = splits.typed_rows(drawn_study)
    split, settings = splits.patient_split(rows), replace(SMALL, epochs=9, patience=2)
    trainer, validate = Trials(drawn_study, settings, rows).cropped, Trainer._validate

    def fit(folder):
        torch.manual_seed(0)
        return trainer.fit(AdversarialAutoencoder(settings), split, "none", tmp_path / folder)

    def interrupt(*arguments):
        if (tmp_path / "broken/epochs.json").exists():
            raise KeyboardInterrupt
        return validate(*arguments)

    unbroken = fit("unbroken")
    assert len(unbroken) == best_epoch(unbroken) + 2
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "_validate", interrupt)
        fit("broken")
    assert len(json.loads((tmp_path / "broken/epochs.json").read_text())) == 1
    assert fit("broken") == [pytest.approx(line) for line in unbroken]


@pytest.mark.parametrize("bad", [{"image_size": 100}, {"folds": 1}, {"frozen_blocks": 5}, {"epoch_size": 2}])
def test_a_senseless_option_is_named(bad):
    with pytest.raises(CervixError, match=f"--{next(iter(bad)).replace('_', '-')}"):
        Settings(**bad)


def test_too_few_labels_are_refused_before_training(drawn_study):
    with pytest.raises(CervixError, match="--folds 500"):
        run(drawn_study, replace(SMALL, folds=500))
    drawn_study.bench.rows = drawn_study.bench.rows.query("cervix_type != 3")
    with pytest.raises(CervixError, match="each cervix_type"):
        run(drawn_study, SMALL)
    assert not any(drawn_study.checkpoints.iterdir())
