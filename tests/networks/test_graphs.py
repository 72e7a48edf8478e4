"""The torch modules, and the graphs that are saved with their weights, must stay one definition."""

import numpy as np
import pytest
import torch
from torch.nn import functional
from transformers import AutoImageProcessor, Dinov2Model

from cervix_models.base.encoders import base_of
from cervix_models.networks.backbone import Features, standardise
from cervix_models.networks.loading import load_backbone, load_head, untuned_backbone
from cervix_models.networks.ranges import measure_ranges
from cervix_models.networks.registry import HEADS
from cervix_models.networks.saving import stored_encoder, stored_head
from cervix_models.runtime.encoding import EncoderPass
from cervix_models.runtime.stored_graphs import open_graph
from cervix_models.screening.loading import open_folders
from cervix_models.storage.base_weights import backbone_tensors
from cervix_models.storage.model_folder import RANGES, ModelFolder, write_model
from tests.support import drawing


def crop(config, seed=0):
    """With grain, as a photograph has. The tokens of a flat patch are mostly rounding error."""
    flat = np.asarray(drawing((config["image_size"],) * 2, seed))
    return np.random.default_rng(seed).normal(flat, 12).clip(0, 255).astype(np.uint8)


@torch.no_grad()
def assert_one_definition(network, encoder, heads):
    pixels = crop(encoder.config)
    backbone, graph = load_backbone(encoder), open_graph(encoder, "backbone", backbone_tensors(encoder))
    for natural in (True, False):
        features = Features.from_arrays(network.features(pixels, natural))
        exact = backbone(torch.tensor(pixels[None]), torch.tensor(natural))
        for name, value in graph(pixels=pixels[None], natural=np.array([natural])).items():
            np.testing.assert_allclose(value, getattr(exact, name), atol=5e-3, rtol=1e-3, err_msg=name)
            assert torch.cosine_similarity(getattr(features, name), getattr(exact, name), -1).mean() > 0.99  # in 8 bits
    numbers = network.read(pixels)
    expected = {name: value[0] for folder in heads for name, value in load_head(folder)(features).items()}
    assert numbers.keys() == expected.keys()
    for name, value in expected.items():
        np.testing.assert_allclose(numbers[name], value, atol=2e-3, err_msg=name)


def test_the_bundled_graphs_give_the_torch_modules_numbers(screener):
    folders = open_folders()
    heads = [folder for folder in folders.values() if folder.reads_encoder]
    assert_one_definition(screener.stages["encoder"], folders["encoder"], heads)


@pytest.mark.parametrize("tuned_blocks", [0, 3])
def test_a_saved_encoder_and_head_give_the_torch_modules_numbers(tuned_blocks, tmp_path, monkeypatch):
    monkeypatch.setenv("CERVIX_CACHE", str(tmp_path / "cache"))
    settings = {"base_model": "facebook/dinov2-small", "tuned_blocks": tuned_blocks, "image_size": 56, "crop_margin": 0}
    crops = np.stack([crop(settings, seed) for seed in range(4)])
    config, tensors = stored_encoder(untuned_backbone(settings), settings, crops)
    write_model(tmp_path / "encoder", config | {"stage": "encoder", "thresholds": {}}, tensors)
    head = stored_head("cervix_type", HEADS["cervix_type"](config), config)
    write_model(tmp_path / "cervix_type", config | {"stage": "cervix_type"}, head)
    encoder, head = (ModelFolder(tmp_path / stage, stage) for stage in ("encoder", "cervix_type"))
    assert_one_definition(EncoderPass(encoder, [head]), encoder, [head])


@torch.no_grad()
def test_the_untuned_backbone_is_dinov2(screener):
    config = screener.configs["encoder"] | {"one_way_up": False}
    pixels = torch.tensor(crop(config)[None])
    smoothed = functional.avg_pool2d(functional.pad(standardise(pixels), [1] * 4, "replicate"), 3, 1)
    theirs = Dinov2Model.from_pretrained(config["base_model"], revision=base_of(config).revision)(smoothed)
    torch.testing.assert_close(untuned_backbone(config)(pixels).late, theirs.last_hidden_state, atol=2e-3, rtol=1e-3)


def test_natural_colours_are_those_that_dinov2_learnt_from(screener):
    config = screener.configs["encoder"]
    pixels = crop(config)
    processor = AutoImageProcessor.from_pretrained(config["base_model"], revision=base_of(config).revision)
    theirs = processor(pixels, do_resize=False, do_center_crop=False, return_tensors="pt").pixel_values
    torch.testing.assert_close(standardise(torch.tensor(pixels[None]), natural=torch.tensor(True)), theirs)


def test_the_stored_ranges_are_this_encoders():
    encoder = open_folders()["encoder"]
    measured, stored = measure_ranges(load_backbone(encoder), crop(encoder.config)[None]), encoder.tensors[RANGES]
    assert (measured[:, 1] <= measured[:, 2]).all()
    inside = (stored[:, 1] <= measured[:, 0]) & (measured[:, 0] <= stored[:, 2])
    assert inside.reshape(len(inside), -1, base_of(encoder.config).width).mean(2).min() > 0.9
