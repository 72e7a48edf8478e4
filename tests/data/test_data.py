import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw, ImageFilter

from cervix_models.data import blur
from cervix_models.data.model_labels import model_reading
from cervix_models.data.rows import FOLDS, cervix_rows, folds
from cervix_models.data.targets import via_class
from cervix_models.imaging.sharpness import fft_score, focus_score
from cervix_models.preprocessing import WHOLE_FRAME, crop
from cervix_models.training.crops import turned_crop
from cervix_models.training.detector_samples import DetectorSamples
from cervix_models.training.via import via_lessons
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


def taught(lessons, column):
    """By file, what its views are taught."""
    return lessons.groupby("file_name")[column].first().dropna().astype(float).to_dict()


def test_via_is_learnt_only_where_the_photograph_shows_it(tmp_path):
    stages = ["acetic", "native", "iodine", "native", "unstained", "acetic"]
    via = ["positive", "positive", "positive", "negative", None, None]
    impression = [None] * 5 + ["invasive"]
    rows = cervix_rows(data_folder(tmp_path, [texture(0, 2)] * 6, stage=stages, via=via, impression=impression))
    assert taught(via_lessons(rows), "abnormal") == {"0.png": 1, "3.png": 0, "5.png": 1}


@pytest.fixture
def model_labelled(tmp_path):
    """An expert's positive, two clear, a doubtful, an abnormal, a blurred, a hidden and an unlabelled photograph."""
    data = data_folder(tmp_path, [texture(0, 2)] * 8, via=["positive"] + [None] * 7)
    readings = [
        ("0.png", 0.05, 0, "adequate"),
        ("1.png", 0.1, 0, "adequate"),
        ("1.png", 0.3, 1, "adequate"),
        ("2.png", 0.1, 0, "adequate"),
        ("3.png", 0.3, 0, "adequate"),
        ("4.png", 0.5, 1, "adequate"),
        ("5.png", 0.1, 2, "adequate"),
        ("6.png", 0.1, 0, "obscured"),
    ]
    pd.DataFrame(readings, columns=["file_name", "p_abnormal", "focus", "view"]).to_csv(data / "model_labels.csv")
    return cervix_rows(data)


def test_model_labels_give_way_to_an_experts_and_skip_what_cannot_be_read(model_labelled):
    assert list(model_reading(model_labelled).fillna("")) == ["", "clear", "clear", "doubtful", "abnormal", "", "", ""]
    assert taught(via_lessons(model_labelled), "abnormal") == {"0.png": 1, "1.png": 0, "2.png": 0, "4.png": 1}
    assert list(via_class(model_labelled)) == [1] + [-1] * 7  # what calibrates, and validates a camera


def test_the_share_of_model_labelled_abnormal_views_does_not_follow_their_number(model_labelled):
    def abnormal_share(rows):
        lessons = via_lessons(rows)
        return lessons.weight[lessons.file_name == "4.png"].sum() / lessons.weight.sum()

    more = pd.concat([model_labelled, *[model_labelled[1:3].assign(patient=f"{n}") for n in range(30)]])
    assert abnormal_share(more.reset_index(drop=True)) == pytest.approx(abnormal_share(model_labelled))


def test_an_outside_site_is_never_trained_on(tmp_path):
    data = data_folder(tmp_path, [texture(0), texture(1)], split="train", source=["annocerv", "clinic"])
    assert list(Workbench(tmp_path / "models", data).rows.source) == ["clinic"]


def test_a_womans_photographs_share_a_fold():
    rows = pd.DataFrame({"patient": [f"woman {index // 3}" for index in range(300)]})
    assert set(folds(rows)) == set(range(FOLDS)) and (folds(rows).reshape(-1, 3).std(1) == 0).all()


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
    row, rng = (
        next(cervix_rows(data_folder(tmp_path, [picture], lesion_mask=["mask.png"])).itertuples()),
        np.random.default_rng(0),
    )
    for _ in range(12):
        pixels, masks = turned_crop(picture, (0.1, 0.1, 0.9, 0.9), row, 196, 0.04, rng)
        seen, drawn = bright(pixels)[2::4, 2::4], masks[2] > 0.5
        assert (seen & drawn).sum() / (seen | drawn).sum() > 0.85
        assert (masks[0] == -1).all()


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
