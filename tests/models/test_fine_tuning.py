import numpy as np
import pytest
import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModel, Trainer, TrainingArguments

from cervix_models import Screener
from cervix_models.base.stages import FOLDERS
from cervix_models.models import MODELS
from cervix_models.photos.reading import read_photo
from tests.snippets import INT8_ERROR, ROOT, snippets
from tests.support import disc, drawing


def fine_tune(model, folder, photographs):
    """With Trainer's own collator, on photographs of different sizes. Returns the loss before and after."""
    processor = AutoImageProcessor.from_pretrained(folder)
    if model.config.stage == "segmenter":
        inputs = processor(photographs, masks=[{"lesion": disc(0.4, 0.4, 0.2) > 0.5}] * len(photographs))
    else:
        inputs = {**processor(photographs), "labels": torch.ones(len(photographs), dtype=torch.long)}
    rows = [dict(zip(inputs, row, strict=True)) for row in zip(*inputs.values(), strict=True)]
    arguments = TrainingArguments("tuned", max_steps=2, learning_rate=2e-4, save_strategy="no", use_cpu=True)
    trainer = Trainer(model, arguments, train_dataset=rows, processing_class=processor)
    before = trainer.predict(rows)
    assert isinstance(before.predictions, np.ndarray)
    trainer.train()
    return before.metrics["test_loss"], trainer.evaluate(rows)["eval_loss"]


@pytest.mark.parametrize("stage", ["cervix_type", "device", "segmenter"])
def test_trainer_lowers_the_loss_and_moves_only_the_head(stage, workplace):
    model = AutoModel.from_pretrained(folder := workplace / "exported" / FOLDERS[stage])
    start = {name: value.clone() for name, value in model.state_dict().items()}
    before, after = fine_tune(model, folder, ["photo.jpg", drawing((300, 400))])
    assert after < before
    moved = {name.split(".")[0] for name, value in model.state_dict().items() if not value.equal(start[name])}
    assert moved == {"head"}


def test_a_model_with_a_tuned_encoder_gets_its_own_pass(workplace, screener):
    model = AutoModel.from_pretrained("exported/via")
    model.backbone.tuned.requires_grad_(True)
    before, after = fine_tune(model, "exported/via", ["photo.jpg"])
    assert after < before
    replaced = Screener.from_pretrained(via=model)
    assert replaced.stages["via"] is not replaced.stages["encoder"]
    assert replaced.hashes["via"] != screener.hashes["via"]
    assert not any(camera["via_validated"] for camera in replaced.configs["device"]["cameras"])
    old, new = (each.measure(read_photo("photo.jpg")) for each in (screener, replaced))
    encoded = model.eval().encode(AutoImageProcessor.from_pretrained("exported/via")("photo.jpg")["pixel_values"], None)
    assert (
        old["via_score"]
        != new["via_score"]
        == pytest.approx(model.head(encoded.features)["via_score"].item(), abs=INT8_ERROR)
    )
    assert new["cervix_probability"] == old["cervix_probability"]


def test_every_stage_can_be_replaced_by_its_model_or_its_folder(pipelines, exported, screener, photograph):
    expected = screener(photograph).to_dict()
    assert (
        Screener.from_pretrained(**{stage: pipelines(stage).model for stage in MODELS})(photograph).to_dict()
        == expected
    )
    assert Screener.from_pretrained(via=exported / "via")(photograph).to_dict() == expected


def test_a_mask_that_is_left_out_teaches_nothing(pipelines):
    segmenter, seen = pipelines("segmenter"), []
    inputs = segmenter.image_processor(drawing(), masks={"cervix": Image.new("1", (64, 48), 1)})
    assert inputs["labels"][0].amin((1, 2)).tolist() == [1, -1, -1, -1]
    for labels in (inputs["labels"], torch.full_like(inputs["labels"], -1)):
        seen.append(segmenter.model(inputs["pixel_values"], labels=labels).loss.item())
    assert seen[0] > 0 == seen[1]


def test_the_manuals_snippets_run(workplace, capsys):
    programs = snippets((ROOT / "docs/hub.md").read_text("utf-8"))
    assert programs
    for program in programs:
        exec(program, {})
        assert capsys.readouterr().out
    assert (workplace / "my-via/models_via.py").is_file()
