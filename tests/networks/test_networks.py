import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageFilter
from safetensors.torch import load_file
from torch.nn import functional
from transformers import Dinov2Model

from cervix_models import Screener
from cervix_models.base.stages import FOLDERS
from cervix_models.networks.backbone import Backbone, Features, standardise
from cervix_models.networks.loading import BASE, BASE_REVISION, base_state, load_backbone, load_head
from cervix_models.networks.quantising import RANGES, balance, fuse
from cervix_models.photos.reading import read_photo
from cervix_models.screening.detection import inspect
from cervix_models.sheets import read_labels
from cervix_models.storage.model_folder import ModelFolder, bundled_models
from cervix_models.training.ranges import measure_ranges
from tests.support import drawing


@pytest.fixture(scope="module")
def colposcope_views(data):
    rows = read_labels(data / "cervix")
    return list(rows[(rows.source == "iarc_via") & (rows.stage == "acetic") & (rows.split == "validation")].path[:8])


@torch.no_grad()
def test_the_untuned_backbone_is_dinov2():
    ours = Backbone()
    ours.load_state_dict(base_state())
    pixels = torch.tensor(np.asarray(drawing((196, 196)))[None])
    smoothed = functional.avg_pool2d(functional.pad(standardise(pixels), [1] * 4, "replicate"), 3, 1)
    theirs = Dinov2Model.from_pretrained(BASE, revision=BASE_REVISION)(smoothed).last_hidden_state
    torch.testing.assert_close(ours(pixels).late, theirs, atol=2e-3, rtol=1e-3)


@torch.no_grad()
def test_the_onnx_graphs_give_the_torch_modules_numbers(screener):
    folders = [ModelFolder(bundled_models() / name, stage) for stage, name in FOLDERS.items() if stage != "detector"]
    network = screener.stages["encoder"]
    pixels = network.crop(read_photo(drawing()), (0.1, 0.1, 0.9, 0.9))
    features, exact = (
        Features.from_arrays(network.features(pixels)),
        load_backbone(folders[0])(torch.tensor(pixels[None])),
    )
    assert torch.cosine_similarity(features.late, exact.late, 2).mean() > 0.99  # the encoder's products are 8-bit
    numbers = network.read(pixels)
    expected = {name: value[0] for folder in folders for name, value in load_head(folder)(features).items()}
    assert numbers.keys() == expected.keys()
    for name, value in expected.items():
        np.testing.assert_allclose(numbers[name], value, atol=2e-3, err_msg=name)


@torch.no_grad()
def test_preparing_for_int8_leaves_the_encoder_as_it_was_but_for_rounding(monkeypatch):
    monkeypatch.setattr("cervix_models.networks.quantising._rounded", lambda weight: weight)
    backbone = load_backbone(ModelFolder(bundled_models() / "encoder", "encoder"))
    pixels = torch.tensor(np.asarray(drawing((196, 196)))[None])
    before = backbone(pixels)
    balance(backbone)
    fuse(backbone)
    torch.testing.assert_close(backbone(pixels), before, atol=5e-3, rtol=1e-3)


def test_judging_focus_beside_the_encoder_changes_no_number(screener, monkeypatch):
    monkeypatch.setattr("cervix_models.runtime.sessions.core_count", lambda: 2)
    photo = read_photo(drawing())
    numbers, in_turn = screener.measure(photo), inspect(screener.stages["detector"], photo, None)
    assert in_turn["confidence"] < 1
    for name, value in (in_turn | screener.stages["encoder"](photo, in_turn["box"])).items():
        np.testing.assert_allclose(numbers[name], value, atol=1e-4, err_msg=name)


def test_a_fault_beside_the_encoder_reaches_the_caller(screener, monkeypatch):
    monkeypatch.setattr("cervix_models.runtime.sessions.core_count", lambda: 2)
    monkeypatch.setattr("cervix_models.screening.detection.measure_lighting", lambda image, box: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        screener(drawing())


def test_a_processor_without_vnni_gets_the_same_numbers(screener, monkeypatch):
    photo = read_photo(drawing())
    expected = screener.measure(photo)["via_score"]
    monkeypatch.setattr("cervix_models.runtime.sessions._has_vnni", lambda: False)
    assert Screener.from_pretrained().measure(photo)["via_score"] == pytest.approx(expected, abs=1e-4)


def test_drawn_and_blank_pictures_are_refused(screener):
    page = Image.new("RGB", (800, 600), "ivory")
    ImageDraw.Draw(page).multiline_text((40, 40), "Clinic opening hours\n" * 12, "navy", font_size=36)
    noise = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
    pictures = [
        drawing(),
        drawing(seed=1).filter(ImageFilter.GaussianBlur(9)),
        Image.new("RGB", (640, 480), "pink"),
        page,
        noise,
    ]
    assert [report.status for report in screener(pictures)] == ["not_cervix"] * 5
    assert [screener.focus(picture).cervix for picture in pictures] == [None] * 5


def test_phone_originals_get_a_full_report(screener, data):
    reports = screener(sorted((data / "originals").glob("*.jpg")), acetic=True)
    assert [report.status for report in reports] == ["ok"] * 4
    assert all(report.cervix_type and report.regions.cervix and not report.device.via_validated for report in reports)


def test_a_result_does_not_depend_on_its_neighbours(screener, colposcope_views):
    together = screener(colposcope_views, acetic=True)
    alone = [screener(path, acetic=True) for path in colposcope_views]
    assert [each.via.score for each in together] == pytest.approx([each.via.score for each in alone], abs=1e-4)


def test_blur_is_judged_on_the_cervix_at_a_fixed_scale(screener, colposcope_views):
    for path in colposcope_views:
        image = read_photo(path).image
        box = tuple(
            round(edge * side) for edge, side in zip(screener.focus(image).cervix.box, image.size * 2, strict=True)
        )
        blurred = image.filter(ImageFilter.GaussianBlur(8))
        sharp_within = blurred.copy()
        sharp_within.paste(image.crop(box), box)
        enlarged = [picture.resize((3200, 2400)) for picture in (image, blurred)]
        statuses = [report.status for report in screener([sharp_within, blurred, *enlarged])]
        assert statuses == ["ok", "retake", "ok", "retake"]


def test_the_stored_ranges_are_this_encoders():
    backbone = load_backbone(ModelFolder(bundled_models() / "encoder", "encoder"))
    measured, stored = measure_ranges(backbone, np.asarray(drawing((196, 196)))[None]), load_file(RANGES)
    assert measured.keys() == stored.keys()
    for name, (mean, least, most) in measured.items():
        assert (least <= most).all()
        assert ((stored[name][1] <= mean) & (mean <= stored[name][2])).float().mean() > 0.9, name
