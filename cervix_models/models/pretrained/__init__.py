"""Each stage as a transformers model, registered with the Auto classes."""

import transformers

from cervix_models.models.pretrained.base import CervixModel
from cervix_models.models.pretrained.cervix_type import CervixTypeModel
from cervix_models.models.pretrained.detector import CervixDetectorModel
from cervix_models.models.pretrained.device import CervixDeviceModel
from cervix_models.models.pretrained.encoder import CervixEncoderModel
from cervix_models.models.pretrained.processor import CervixImageProcessor
from cervix_models.models.pretrained.segmenter import CervixSegmenterModel
from cervix_models.models.pretrained.via import CervixViaModel

MODELS: dict[str, type[CervixModel]] = {
    "detector": CervixDetectorModel,
    "encoder": CervixEncoderModel,
    "device": CervixDeviceModel,
    "cervix_type": CervixTypeModel,
    "via": CervixViaModel,
    "segmenter": CervixSegmenterModel,
}


def _register(model: type[CervixModel]) -> None:
    config = model.config_class
    transformers.AutoConfig.register(config.model_type, config)
    backends: dict[str, type] = dict.fromkeys(("pil", "torchvision"), CervixImageProcessor)
    transformers.AutoImageProcessor.register(config, image_processor_classes=backends)
    for name in model.auto_classes:
        getattr(transformers, name).register(config, model)


for _model in MODELS.values():
    _register(_model)
