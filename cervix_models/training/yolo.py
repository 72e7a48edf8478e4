"""The only door to ultralytics, which calls out, installs packages and patches Pillow unless it is told not to."""

import os
from typing import Any

import cv2
import torch
from PIL import Image

ARCHITECTURES = {"yolo11n": "yolo11n.yaml"}  # a fixed list, since ultralytics evaluates text in a YAML
CLASSES = ("clear", "blurry")


def build_yolo(architecture: str) -> Any:
    """An untrained ultralytics `DetectionModel` for a clear or blurry cervix."""
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false")
    threads, open_image = torch.get_num_threads(), Image.open
    from ultralytics.cfg import get_cfg
    from ultralytics.nn.tasks import DetectionModel

    Image.open = open_image
    torch.set_num_threads(threads)
    cv2.setNumThreads(0)
    model: Any = DetectionModel(ARCHITECTURES[architecture], nc=len(CLASSES), verbose=False)
    model.args = get_cfg(overrides={"cls": 1.0})  # blur is half the job, so its loss has twice the stock weight
    model.names = dict(enumerate(CLASSES))
    return model
