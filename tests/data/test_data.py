import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw, ImageFilter

from cervix_models.data import blur
from cervix_models.data.rows import cervix_rows
from cervix_models.data.targets import training_targets
from cervix_models.imaging.sharpness import fft_score, focus_score
from cervix_models.preprocessing import WHOLE_FRAME, crop
from cervix_models.training.crops import Crops
from cervix_models.training.detector_samples import DetectorSamples
from cervix_models.training.workbench import Workbench


def texture(seed, grain=40):
    coarse = np.random.default_rng(seed).integers(40, 220, (grain, grain, 3), np.uint8)
    return Image.fromarray(coarse).resize((400, 400), Image.Resampling.NEAREST)


def data_folder(path, pictures, **columns):
    names = [f"{index}.png" for index in range(len(pictures))]
    for name, picture in zip(names, pictures, strict=True):
        picture.save(path / name)
    pd.DataFrame({"file_name": names, **columns}).to_csv(path / "metadata.csv", index=False)
    return path


def test_training_sees_no_test_row_no_copy_of_one_and_no_left_out_source(tmp_path):
    pictures = [texture(0), texture(0).rotate(90), texture(1), texture(2), texture(3)]
    splits = ["test", "train", "train", "train", "validation"]
    data = data_folder(tmp_path, pictures, split=splits, patient=list("abcde"), source=list("xxxyx"))
    assert list(Workbench(tmp_path / "models", data, leave_out="y").rows.patient) == ["c", "e"]


def test_a_sheet_without_splits_is_split_by_patient(tmp_path):
    rows = cervix_rows(data_folder(tmp_path, [texture(0, 2)] * 60, patient=np.arange(60) // 2))
    assert set(rows.split) == {"train", "validation", "test"}
    assert rows.groupby("patient").split.nunique().max() == 1


def test_via_is_learnt_only_where_the_photograph_shows_it(tmp_path):
    stages = ["acetic", "native", "iodine", "native", "unstained", "acetic"]
    via = ["positive", "positive", "positive", "negative", None, None]
    impression = [None] * 5 + ["invasive"]
    rows = cervix_rows(data_folder(tmp_path, [texture(0, 2)] * 6, stage=stages, via=via, impression=impression))
    assert list(training_targets(rows).via) == [1, -1, -1, 0, -1, 2]


def test_no_phone_photograph_has_a_via_label(data):
    rows = cervix_rows(data)
    phones = training_targets(rows[rows.source == "mobileodt"])
    assert (phones.via == -1).all() and not phones.no_lesion.any()


def marked(box):
    picture, mask = Image.new("RGB", (400, 400), (60, 20, 20)), Image.new("1", (400, 400))
    for image, colour in ((picture, (250, 220, 220)), (mask, 1)):
        ImageDraw.Draw(image).rectangle([400 * edge for edge in box], colour)
    return picture, mask


def bright(pixels):
    grey = pixels.mean(-1)
    return grey > (np.percentile(grey, 2) + np.percentile(grey, 98)) / 2


def test_masks_follow_the_pixels_through_augmentation(tmp_path):
    picture, mask = marked((0.25, 0.3, 0.5, 0.6))
    mask.save(tmp_path / "mask.png")
    crops = Crops(cervix_rows(data_folder(tmp_path, [picture], lesion_mask=["mask.png"])), [(0.1, 0.1, 0.9, 0.9)], 0.04)
    batch = crops.batch(np.zeros(12, int), 196, np.random.default_rng(0))
    for pixels, masks in zip(batch["pixels"].numpy(), batch["masks"].numpy(), strict=True):
        seen, drawn = bright(pixels)[2::4, 2::4], masks[2] > 0.5
        assert (seen & drawn).sum() / (seen | drawn).sum() > 0.85
        assert (masks[0] == -1).all()


def test_a_twin_is_nearly_the_same_view_with_the_same_labels(tmp_path):
    rows = cervix_rows(data_folder(tmp_path, [texture(0, 6), texture(1, 6)], cervix_type=[1, 3]))
    batch = Crops(rows, [(0.2, 0.2, 0.8, 0.8)] * 2, 0.04).batch(
        np.array([0, 0, 1]), 196, np.random.default_rng(0), True
    )
    pixels = batch["pixels"].flatten(1).numpy()
    likeness = np.corrcoef(pixels)
    assert batch["type"].tolist() == [0, 0, 2] * 2
    assert likeness[0, 1] < 0.7 < np.diag(likeness, 3).min() and np.diag(likeness, 3).max() < 0.9999


def test_boxes_follow_the_pixels_through_augmentation(tmp_path, monkeypatch):
    monkeypatch.setattr("cervix_models.training.detector_samples.label_score", lambda image, box: 5.0)
    box = (0.15, 0.3, 0.55, 0.8)
    edges = {f"cervix_{name}": [edge] for name, edge in zip(("x0", "y0", "x1", "y1"), box, strict=True)}
    samples = DetectorSamples(cervix_rows(data_folder(tmp_path, [marked(box)[0]], **edges)), 224, 0.04)
    rng = np.random.default_rng(0)
    drawn = [samples.draw(rng) for _ in range(40)]
    for pixels, found, _ in drawn:
        x0, y0, x1, y1 = (found * 224).round().astype(int)
        assert (pixels[y0:y1, x0:x1].mean(-1) > 0.6 * pixels[(y0 + y1) // 2, (x0 + x1) // 2].mean()).mean() > 0.9
    assert {blurry for _, _, blurry in drawn} == {True, False}


@pytest.mark.parametrize("score", [fft_score, focus_score])
@pytest.mark.parametrize("kernel", [*blur.TRAINING_KERNELS, *blur.UNSEEN_KERNELS])
def test_every_kernel_lowers_the_fourier_scores(kernel, score):
    pixels = np.asarray(texture(0, 100))
    assert score(blur.blur(pixels, 400, np.random.default_rng(0), [kernel])) < score(pixels) - 3


@pytest.mark.parametrize("score", [fft_score, focus_score])
def test_the_fourier_scores_ignore_pixel_count_and_brightness(score):
    picture = texture(0, 80).filter(ImageFilter.GaussianBlur(1))
    variants = (
        picture,
        picture.resize((2400, 2400), Image.Resampling.BICUBIC),
        picture.point(lambda level: level // 2),
    )
    assert np.ptp([score(crop(variant, WHOLE_FRAME, 224)) for variant in variants]) < 1.2
