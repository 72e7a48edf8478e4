"""The only door to ultralytics, which calls out, installs packages and patches Pillow unless it is told not to."""

import copy
import os
from typing import Any

import cv2
import onnx
import timm
import torch
from PIL import Image

from cervix_models.networks.tracing import trace

CLASSES = ("clear", "blurry")
PRETRAINED = "mobilenetv3_large_100.ra_in1k"
# YOLO11's neck and head on an ImageNet backbone: 1,700 boxes are too few to learn one from nothing.
# A cervix is never small in the frame, so there is no stride-8 level.
ARCHITECTURE = {
    "backbone": [
        [-1, 1, "TorchVision", [160, "mobilenet_v3_large", None, True, 3, True]],
        [0, 1, "Index", [112, 13]],
        [0, 1, "Index", [160, 16]],
        [-1, 1, "SPPF", [128, 5]],
        [-1, 1, "C2PSA", [128]],
    ],
    "head": [
        [-1, 1, "nn.Upsample", [None, 2, "nearest"]],
        [[-1, 1], 1, "Concat", [1]],
        [-1, 1, "C3k2", [64, False]],
        [[-1, 4], 1, "Detect", ["nc"]],
    ],
}


def untrained_yolo(architecture: str | dict[str, Any], **gains: float) -> Any:
    """An ultralytics `DetectionModel` for a clear or blurry cervix, from its layers or the name of a bundled YAML."""
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false")
    threads, open_image = torch.get_num_threads(), Image.open
    from ultralytics.cfg import get_cfg
    from ultralytics.nn.tasks import DetectionModel

    Image.open = open_image
    torch.set_num_threads(threads)
    cv2.setNumThreads(0)
    model: Any = DetectionModel(copy.deepcopy(architecture), nc=len(CLASSES), verbose=False)
    model.args = get_cfg(overrides=gains)
    model.names = dict(enumerate(CLASSES))
    return model


def build_yolo(pretrained: bool) -> Any:
    """The default detector, with an untrained head."""
    # Blur is half the job, so its loss has twice the stock weight.
    model = untrained_yolo({"nc": len(CLASSES), **ARCHITECTURE}, cls=1.0)
    if pretrained:
        # timm's network has torchvision's layers in the same order, followed by a classifier.
        weights = timm.create_model(PRETRAINED, pretrained=True).state_dict().values()
        model.model[0].load_state_dict(dict(zip(model.model[0].state_dict(), weights, strict=False)))
    return model


class _Anchors(torch.nn.Module):
    """uint8 pixels in; out, a row per anchor of corners (as fractions) and class scores."""

    def __init__(self, yolo: Any) -> None:
        super().__init__()
        self.yolo = yolo

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        centre, sides, scores = self.yolo(pixels.permute(0, 3, 1, 2).float() / 255)[0].transpose(1, 2).split(2, 2)
        return torch.cat([torch.cat([centre - sides / 2, centre + sides / 2], 2) / pixels.shape[1], scores], 2)


def export_yolo(yolo: Any, size: int) -> bytes:
    """The ONNX graph, with its weights stored as fp16 under ultralytics' names and widened when it is opened."""
    fused = _Anchors(copy.deepcopy(yolo).to(memory_format=torch.contiguous_format).eval().fuse(verbose=False))
    model = onnx.load_from_string(
        trace(fused, {"pixels": torch.zeros(1, size, size, 3, dtype=torch.uint8)}, ["anchors"])
    )
    for weight in model.graph.initializer:
        if weight.data_type == onnx.TensorProto.FLOAT:
            name = weight.name
            weight.CopyFrom(
                onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(weight).astype("float16"), f"{name}.fp16")
            )
            model.graph.node.insert(0, onnx.helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT))
    return model.SerializeToString()
