"""What every model does with a whole photograph: find the cervix, crop it, encode it, and decide whether to answer."""

import json
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from transformers import PreTrainedConfig, PreTrainedModel
from transformers.utils import ModelOutput

from cervix_models.base.encoders import FORMAT_1_ENCODER
from cervix_models.base.errors import CervixError
from cervix_models.models.canvas import from_canvas
from cervix_models.models.processor import NOT_ASSESSED
from cervix_models.networks.backbone import Backbone, Features
from cervix_models.networks.registry import HEADS
from cervix_models.photos.photo import Photo
from cervix_models.preprocessing import WHOLE_FRAME, crop_for
from cervix_models.runtime.contract import Numbers
from cervix_models.runtime.second_look import with_second_look
from cervix_models.screening.decisions import admit, rate_quality
from cervix_models.screening.detection import Detector, inspect
from cervix_models.storage.model_folder import DECIDING_SETTINGS

RULED_OUT = -50.0  # the logit of a label that does not apply


class CervixConfig(PreTrainedConfig):
    """A stage's own settings lie at the top level, as in a bundled folder."""

    stage: str | None = None
    carried: dict[str, Any] | None = None  # the settings of the detector and the encoder, for the other stages
    detector_bytes: int = 0
    runtime_shapes: dict[str, list[int]] | None = None

    def settings(self, stage: str) -> Mapping[str, Any]:
        return ChainMap(vars(self) if stage == self.stage else (self.carried or {})[stage], FORMAT_1_ENCODER)


@dataclass
class CervixOutput(ModelOutput):
    """Subclasses add their stage's numbers, which are NaN for a photograph that was not assessed."""

    loss: Tensor | None = None
    logits: Tensor | None = None
    reasons: list[list[str]] | None = None  # for each photograph, the codes of the app's reasons to withhold


@dataclass(frozen=True)
class Encoded:
    """A batch of photographs after the detector, the encoder and the gate."""

    features: Features
    numbers: list[Numbers]
    refusals: list[list[str]]  # the codes that `admit` gave

    @property
    def via_refusals(self) -> list[list[str]]:
        return list(map(via_refusal, self.refusals, self.numbers))

    @property
    def gate_refusals(self) -> list[list[str]]:
        """The app reports the box, the blur and the stain even of a photograph that needs a retake."""
        return [refusal if "not_cervix" in refusal else [] for refusal in self.refusals]

    def stacked(self, name: str) -> Tensor:
        return self.features.late.new_tensor(np.array([each[name] for each in self.numbers]), dtype=torch.float32)


class CervixModel(PreTrainedModel):
    config: Any
    config_class: Any = CervixConfig
    main_input_name = "pixel_values"
    input_modalities = "image"
    _keep_in_fp32_modules_strict = ["backbone", "gate", "head", "runtime"]  # noqa: RUF012

    task: ClassVar[str] = "image-classification"
    auto_classes: ClassVar[tuple[str, ...]] = ("AutoModel", "AutoModelForImageClassification")
    output_class: ClassVar[Any]

    def __init__(self, config: CervixConfig) -> None:
        super().__init__(config)
        self.detector = nn.Module()
        self.detector.graph = nn.Buffer(torch.zeros(config.detector_bytes, dtype=torch.uint8))  # an ONNX file
        encoder = config.settings("encoder")
        self.backbone, self.gate, self.head = Backbone(encoder), HEADS["encoder"](encoder), self.build_head()
        self.runtime = runtime_buffers(config.runtime_shapes)
        # Trainer then hands its metrics the logits alone.
        config.keys_to_ignore_at_inference = [
            name for name in self.output_class.__dataclass_fields__ if name not in ("loss", "logits")
        ]
        self.post_init()

    def build_head(self) -> Any:
        stage = self.config.stage
        return None if stage in ("detector", "encoder") else HEADS[stage](self.config.settings(stage))

    @staticmethod
    def label_names(settings: Mapping[str, Any]) -> list[str]:
        raise NotImplementedError

    def _init_weights(self, module: nn.Module) -> None:
        """Every weight comes from the folder."""

    @classmethod
    def from_pretrained(cls, source: Any, *args: Any, output_loading_info: bool = False, **options: Any) -> Any:  # type: ignore[override]
        """Refuses a folder that lacks weights. Only the head is left trainable, which suits a few hundred labels."""
        loaded: Any = super().from_pretrained(source, *args, output_loading_info=True, **options)
        model, info = loaded
        require_every_weight(source, info, "cervix hub export")
        model.backbone.requires_grad_(False)
        model.gate.requires_grad_(False)
        return loaded if output_loading_info else model

    def save_pretrained(self, save_directory: Any, *args: Any, **options: Any) -> None:
        """Saves the code too, which transformers does only for a model that it loaded as remote code."""
        super().save_pretrained(save_directory, *args, **options)
        if not self.is_remote_code():
            from cervix_models.models.remote_code import write_remote_code

            write_remote_code(type(self), Path(save_directory))

    def encode(self, pixel_values: Tensor, original_sizes: Tensor | None) -> Encoded:
        configs = {stage: self.config.settings(stage) for stage in ("detector", "encoder")}
        photos, detector = photos_of(pixel_values, original_sizes), self._detector(configs["detector"])
        images, numbers = [photo.image for photo in photos], [inspect(detector, photo, None) for photo in photos]
        pairs = zip(images, numbers, strict=True)
        crops = np.stack([crop_for(image, each["box"], configs["encoder"]) for image, each in pairs])
        features = self.backbone(torch.from_numpy(crops).to(self.device))
        for photo, each, gated in zip(photos, numbers, by_photograph(self.gate(features)), strict=True):
            each |= with_second_look(gated, configs["encoder"], partial(self._natural_frame, photo, detector))
        return Encoded(features, numbers, [[cause.code for cause in admit(each, configs)[1]] for each in numbers])

    def _natural_frame(self, photo: Photo, detector: Detector) -> Numbers:
        image, settings = photo.part(detector.frame(photo)).image, self.config.settings("encoder")
        pixels = torch.tensor(crop_for(image, WHOLE_FRAME, settings)[None], device=self.device)
        return by_photograph(self.gate(self.backbone(pixels, natural=torch.tensor(True, device=self.device))))[0]

    def _detector(self, settings: Mapping[str, Any]) -> Detector:
        used = {name: settings[name] for name in DECIDING_SETTINGS if name in settings}
        return _open_detector(self.get_buffer("detector.graph").cpu().numpy().tobytes(), json.dumps(used))

    def answer(self, logits: Tensor, numbers: Mapping[str, Tensor], reasons: list[list[str]], loss: Any = None) -> Any:
        """The output for one logit for each label. A photograph with any reason becomes `not_assessed`."""
        refusal = logits.new_full(logits.shape[1:], RULED_OUT)
        refusal[self.config.label2id[NOT_ASSESSED]] = -RULED_OUT
        return self.output(unless(reasons, logits, refusal), numbers, reasons, loss)

    def output(self, logits: Tensor, numbers: Mapping[str, Tensor], reasons: list[list[str]], loss: Any = None) -> Any:
        fields = self.output_class.__dataclass_fields__
        given = {name: unless(reasons, value, torch.nan) for name, value in numbers.items() if name in fields}
        # Text cannot be gathered from several GPUs, so training goes without.
        return self.output_class(loss=loss, logits=logits, reasons=reasons if loss is None else None, **given)


# Kept outside the model, which could not be copied if it held an ONNX Runtime session.
@lru_cache(maxsize=2)
def _open_detector(graph: bytes, settings: str) -> Detector:
    return Detector(graph, json.loads(settings))


def runtime_buffers(shapes: Mapping[str, list[int]] | None) -> nn.Module:
    """A folder's graphs and ranges. They hold no weight, so a fine-tuned model saves them as they came."""
    holder = nn.Module()
    for name, shape in (shapes or {}).items():
        holder.register_buffer(name, torch.zeros(shape, dtype=torch.float32 if name == "ranges" else torch.uint8))
    return holder


def require_every_weight(source: Any, loading_info: Mapping[str, Any], writer: str) -> None:
    if lacking := sorted({*loading_info["missing_keys"], *(name for name, *_ in loading_info["mismatched_keys"])}):
        raise CervixError(
            f"{source} lacks {len(lacking)} of this model's weights, such as {lacking[0]}. "
            f"Load a folder that `{writer}` wrote."
        )


def photos_of(pixel_values: Tensor, original_sizes: Tensor | None) -> list[Photo]:
    images = [from_canvas(canvas) for canvas in pixel_values.cpu().numpy()]
    sizes = [image.size for image in images] if original_sizes is None else original_sizes.flip(1).tolist()
    return [Photo(image, size) for image, size in zip(images, sizes, strict=True)]


def via_refusal(refusal: list[str], numbers: Numbers) -> list[str]:
    return refusal or ([] if rate_quality(numbers).stage == "unstained" else ["not_a_via_view"])


def by_photograph(batch: Mapping[str, Tensor]) -> list[Numbers]:
    columns = (value.detach().float().cpu().numpy() for value in batch.values())
    return [dict(zip(batch, row, strict=True)) for row in zip(*columns, strict=True)]


def unless(reasons: list[list[str]], values: Tensor, instead: Tensor | float) -> Tensor:
    withheld = torch.tensor([bool(each) for each in reasons], device=values.device)
    return torch.where(withheld.reshape(-1, *[1] * (values.ndim - 1)), instead, values)


def with_not_assessed(logits: Tensor) -> Tensor:
    return nn.functional.pad(logits, (0, 1), value=RULED_OUT)


def checked_classes(labels: Tensor, names: list[str]) -> Tensor:
    """As the losses take them: any negative label, such as transformers' -100, is "not labelled"."""
    if labels.ndim != 1 or labels.is_floating_point() or labels.max() >= len(names):
        choices = ", ".join(f"{index} for {name}" for index, name in enumerate(names))
        raise CervixError(f"labels hold one whole number for each photograph: {choices}.")
    return labels.long().clamp(min=-1)
