"""Each stage as a transformers model, registered with the Auto classes."""

from cervix_models.base.extras import needs_extra

with needs_extra("torch", "cervix_models.models"):
    import torch  # noqa: F401
    import transformers

from cervix_models.models.base import CervixModel
from cervix_models.models.cervix_type import CervixTypeModel
from cervix_models.models.detector import CervixDetectorModel
from cervix_models.models.device import CervixDeviceModel
from cervix_models.models.encoder import CervixEncoderModel
from cervix_models.models.paper import CervixPaperModel
from cervix_models.models.processor import CervixImageProcessor
from cervix_models.models.segmenter import CervixSegmenterModel
from cervix_models.models.via import CervixViaModel

MODELS: dict[str, type[CervixModel]] = {
    "detector": CervixDetectorModel,
    "encoder": CervixEncoderModel,
    "device": CervixDeviceModel,
    "cervix_type": CervixTypeModel,
    "via": CervixViaModel,
    "segmenter": CervixSegmenterModel,
}


def _register(model: type[CervixModel] | type[CervixPaperModel]) -> None:
    config = model.config_class
    transformers.AutoConfig.register(config.model_type, config)
    backends: dict[str, type] = dict.fromkeys(("pil", "torchvision"), CervixImageProcessor)
    transformers.AutoImageProcessor.register(config, image_processor_classes=backends)
    for name in model.auto_classes:
        getattr(transformers, name).register(config, model)


for _model in MODELS.values():
    _register(_model)
_register(CervixPaperModel)
