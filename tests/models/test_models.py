"""A model loaded alone gives what the app gives."""

import copy
import json

import numpy as np
import pytest
import torch
from PIL import Image, ImageFilter
from safetensors.numpy import load_file, save_file
from transformers import AutoModel, pipeline

from cervix_models import CervixError, Screener
from cervix_models.base.encoders import PATCH, base_of
from cervix_models.base.stages import FOLDERS
from cervix_models.evaluation.regions import fill
from cervix_models.models import MODELS
from cervix_models.models.canvas import SIDE, from_canvas, to_canvas
from cervix_models.runtime.second_look import FRAME
from cervix_models.storage.model_folder import bundled_models
from tests.snippets import INT8_ERROR
from tests.support import drawing

OPEN_GATE = {"cervix": 0, "spoilt_cervix": 0}
ANY_QUALITY = {"blur": 2, "glare": 1, "darkest": 0, "palest": 1, "fewest_pixels": 0}


def check_detector(said, report, size):
    [found] = said
    codes = [reason.code for reason in report.reasons]
    if report.status == "not_cervix":
        assert found["label"] == "not_assessed"
        return
    assert found["label"] == ("clear" if report.status == "ok" else "blurry" if "blurry" in codes else "retake")
    assert np.array(list(found["box"].values())) / (size * 2) == pytest.approx(report.cervix.box, abs=0.02)
    assert found["score"] == pytest.approx(report.cervix.confidence, abs=0.05)


def check_encoder(said, report, size):
    assert said[0]["label"] == (report.quality.stage if report.quality else "not_assessed")


def check_device(said, report, size):
    device = report.device
    assert said[0]["label"] == ("not_assessed" if not device else device.name if device.familiar else "unfamiliar")


def check_cervix_type(said, report, size):
    if report.cervix_type:
        scores = {each["label"]: each["score"] for each in said}
        assert [scores[f"type_{n}"] for n in (1, 2, 3)] == pytest.approx(report.cervix_type.probabilities, abs=0.05)
        # The app runs in 8 bits, so a near tie can fall either way.
        likeliest = np.argmax(report.cervix_type.probabilities) + 1  # the label is 3 whenever the junction is hidden
        assert scores[f"type_{likeliest}"] == pytest.approx(said[0]["score"], abs=INT8_ERROR)
    else:
        assert said[0]["label"] == "not_assessed"


def check_via(said, report, size):
    if via := report.via:
        assert said[1] == {"label": "via_score", "score": pytest.approx(via.score, abs=0.05)}
        # The app runs in 8 bits and knows the camera, so the two can fall on different sides of a threshold.
        limits = json.loads((bundled_models() / "via/config.json").read_bytes())["thresholds"]
        alone = np.digitize(said[1]["score"], [limits["negative"], limits["positive"]])
        in_app = np.digitize(via.score, [via.negative_below, via.positive_from])
        assert (said[0]["label"] == via.reading) == (alone == in_app)
    else:
        assert said[0]["label"] == "not_assessed"
        assert "via_score" not in [each["label"] for each in said]


def check_segmenter(said, report, size):
    masks = {each["label"]: np.asarray(each["mask"]) > 0 for each in said}
    if report.regions is None:
        assert list(masks) == ["not_assessed"]
        return
    assert report.regions.lesion is not None or "lesion" not in masks
    outlined = np.any([fill(getattr(report.regions, name) or [], size) for name in ("cervix", "scj", "lesion")], 0)
    assert (outlined != ~masks.get("background", np.zeros_like(outlined))).mean() < 0.05


CHECKS = {
    "detector": check_detector,
    "encoder": check_encoder,
    "device": check_device,
    "cervix_type": check_cervix_type,
    "via": check_via,
    "segmenter": check_segmenter,
}


def agrees(model, stage, source, report):
    said = model(source, **({"threshold": 0} if stage == "detector" else {}))
    size = source.size if isinstance(source, Image.Image) else Image.open(source).size
    CHECKS[stage](said, report, size)


@pytest.fixture(scope="module")
def cases(data, held_out, screener, photograph):
    """Photographs of every source, and one for each way in which the app withholds a result, with their reports."""
    iodine = next(path for path in held_out[held_out.stage == "iodine"].path if screener(path).status == "ok")
    sharp = Image.open(photograph)
    blurred = (sharp.filter(ImageFilter.GaussianBlur(sharp.width * share)) for share in (0.006, 0.009, 0.012))
    sources = {
        **held_out.groupby("source").path.last(),
        "read": photograph,
        "iodine": iodine,
        "blurred": next(image for image in blurred if screener(image).status == "retake"),
        "other": str(min((data / "not_cervix").rglob("*.jpg"))),
    }
    reports = {name: screener(source) for name, source in sources.items()}
    assert reports["iodine"].via is None and reports["other"].status == "not_cervix"
    return [(source, reports[name]) for name, source in sources.items()]


@pytest.mark.parametrize("stage", FOLDERS)
def test_agrees_with_the_app_on_real_photographs(stage, pipelines, cases):
    for source, report in cases:
        agrees(pipelines(stage), stage, source, report)


def test_agrees_on_untouched_phone_files(data, pipelines, screener):
    via, compared = pipelines("via"), 0
    for path in (data / "originals").glob("*.jpg"):
        if read := screener(path).via:
            assert via.model(**via.image_processor(path)).via_score.item() == pytest.approx(read.score, abs=INT8_ERROR)
            compared += 1
    assert compared


@pytest.mark.parametrize("stage", ["detector", "segmenter"])
def test_a_pipeline_opens_without_a_question_or_a_complaint(stage, exported, monkeypatch):
    heard = []
    monkeypatch.setattr("builtins.input", heard.append)
    monkeypatch.setattr("transformers.pipelines.base.logger.error", heard.append)
    assert pipeline(MODELS[stage].task, exported / FOLDERS[stage]) and not heard


@pytest.mark.parametrize("stage", FOLDERS)
def test_refuses_a_drawing_and_agrees_once_the_limits_are_lifted(stage, pipelines, screener, monkeypatch):
    assert pipelines(stage)(drawing())[0]["label"] == "not_assessed"
    configs = copy.deepcopy(dict(screener.configs))
    for limited, limits in (("encoder", OPEN_GATE), ("detector", ANY_QUALITY)):
        configs[limited]["thresholds"] = limits
        monkeypatch.setitem(pipelines(stage).model.config.settings(limited), "thresholds", limits)
    report = Screener(screener.stages, configs, screener.hashes)(drawing())
    assert report.status == "ok"
    agrees(pipelines(stage), stage, drawing(), report)


def test_a_withheld_score_is_not_a_number_and_leaves_its_batch_alone(pipelines, photograph):
    via = pipelines("via")
    output = via.model(**via.image_processor([drawing((300, 500)), photograph]))
    assert output.reasons[0] == ["not_cervix"] and output.via_score[0].isnan() and output.via_map[0].isnan().all()
    alone = via.model(via.image_processor(photograph)["pixel_values"])
    torch.testing.assert_close(output.logits[1], alone.logits[0], atol=1e-3, rtol=0)
    batched = via([drawing((300, 500)), photograph], batch_size=2)
    assert [each[0]["label"] for each in batched] == ["not_assessed", via(photograph)[0]["label"]]


def test_feature_extraction_gives_the_tokens_and_their_mean(pipelines):
    encoder = pipelines("encoder")
    encode = pipeline("image-feature-extraction", encoder.model, image_processor=encoder.image_processor, device="cpu")
    tokens, config = encode(drawing(), return_tensors=True), encoder.model.config
    assert tokens.shape == (1, 1 + (config.image_size // PATCH) ** 2, base_of(config.settings("encoder")).width)
    torch.testing.assert_close(encode(drawing(), pool=True, return_tensors=True), tokens[:, 1:].mean(1))
    batched = encode([drawing(), drawing((300, 500))], batch_size=2, return_tensors=True)
    assert [each.shape for each in batched] == [tokens.shape] * 2


def test_a_gate_in_doubt_sees_the_whole_frame_in_its_natural_colours(pipelines, monkeypatch):
    encoder, chances, seen = pipelines("encoder"), iter([1 / 5, 2 / 3, 0.9]), []
    settings, gate = encoder.model.config.settings("encoder"), encoder.model.gate.forward

    def scripted(features):
        seen.append(features)
        return gate(features) | dict.fromkeys(["cervix_probability", FRAME], torch.tensor([next(chances)]))

    monkeypatch.setitem(settings, "thresholds", settings["thresholds"] | {"second_look": 0.5})
    monkeypatch.setattr(encoder.model.gate, "forward", scripted)
    said = [encoder.model(**encoder.image_processor(drawing())).cervix_probability.item() for _ in range(2)]
    assert said == pytest.approx([0.5, 0.9])
    torch.testing.assert_close(seen[1].late, encoder.model.backbone(seen[1].pixels, torch.tensor(True)).late)


def test_bad_input(pipelines):
    via = pipelines("via")
    with pytest.warns(UserWarning, match="grey-scale"):
        assert via(drawing().convert("L"))[0]["label"] == "not_assessed"
    with pytest.raises(CervixError, match="no such file"):
        via.image_processor("absent.jpg")
    with pytest.raises(CervixError, match="Use the image processor"):
        via.model(torch.randn(1, 3, 224, 224))
    with pytest.raises(CervixError, match="2 for suspicious"):
        via.model(**via.image_processor(drawing()), labels=torch.tensor([3]))


def test_the_canvas_keeps_pixels_and_black_borders():
    pixels = np.pad(np.asarray(drawing((301, 200))), ((0, 40), (0, 9), (0, 0)))
    back = np.asarray(from_canvas(to_canvas(Image.fromarray(pixels))))
    assert back.shape == pixels.shape and np.abs(back.astype(int) - pixels).sum() == 1
    assert from_canvas(to_canvas(drawing((1920, 1080)))).size == (SIDE, 1080)


def test_missing_weights_stop_loading(workplace):
    config = json.loads((workplace / "exported/via/config.json").read_bytes()) | {"transformers_weights": None}
    tensors = load_file(workplace / "exported/via/model.safetensors")
    (workplace / "config.json").write_text(json.dumps(config))
    save_file({name: value for name, value in tensors.items() if "gate" in name}, workplace / "model.safetensors")
    with pytest.raises(CervixError, match="lacks"):
        AutoModel.from_pretrained(workplace)
