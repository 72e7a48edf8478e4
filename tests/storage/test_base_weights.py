import numpy as np
import pytest

from cervix_models import CervixError
from cervix_models.storage import base_weights
from cervix_models.storage.model_folder import ModelFolder, bundled_models, write_model

BASE = {"backbone.positions": np.ones(500, np.float32)}


@pytest.fixture
def encoder():
    return ModelFolder(bundled_models() / "encoder", "encoder")


def test_a_download_that_is_not_the_base_is_refused(encoder, monkeypatch):
    monkeypatch.setattr(base_weights, "base_tensors", lambda config: BASE)
    with pytest.raises(CervixError, match=r"damaged.*--force-download"):
        base_weights.backbone_tensors(encoder)


def test_a_carried_base_is_checked_when_it_is_read_and_not_before(encoder, tmp_path):
    write_model(path := tmp_path / "encoder", encoder.config, encoder.tensors | BASE)
    whole = ModelFolder(path, "encoder")
    np.testing.assert_equal(whole.carried_base(), BASE)
    assert whole.backbone_hash != encoder.backbone_hash
    weights = path / "model.safetensors"
    weights.write_bytes(weights.read_bytes().replace(BASE["backbone.positions"].tobytes(), bytes(2000)))
    damaged = ModelFolder(path, "encoder")
    with pytest.raises(CervixError, match="checksum"):
        base_weights.backbone_tensors(damaged)
