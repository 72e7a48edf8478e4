"""What `Screener` is compared with: its own weights called the stock way, and the papers' networks."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx
import torch
import torchvision
from PIL import Image, ImageOps

from cervix_models.base.stages import FOLDERS
from cervix_models.networks.loading import load_backbone, load_head
from cervix_models.preprocessing import crop, crop_for
from cervix_models.storage.model_folder import ModelFolder, bundled_models
from cervix_models.training.yolo import build_yolo


def _eager_yolo(graph: bytes) -> Any:
    """The detector back in ultralytics. The graph's convolutions, in running order, have batch norm folded in."""
    yolo = build_yolo(pretrained=False).eval().fuse(verbose=False)
    for parent in list(yolo.modules()):
        for name, child in parent.named_children():
            if isinstance(child, torch.nn.BatchNorm2d):
                setattr(parent, name, torch.nn.Identity())
    ran: list[Any] = []
    convolutions = (layer for layer in yolo.modules() if isinstance(layer, torch.nn.Conv2d))
    hooks = [layer.register_forward_pre_hook(lambda layer, _: ran.append(layer)) for layer in convolutions]
    yolo(torch.zeros(1, 3, 64, 64))
    stored = onnx.load_from_string(graph).graph
    weights = {each.name.removesuffix(".fp16"): onnx.numpy_helper.to_array(each) for each in stored.initializer}
    for layer, node, hook in zip(ran, (node for node in stored.node if node.op_type == "Conv"), hooks, strict=True):
        hook.remove()
        for name, source in zip(("weight", "bias"), node.input[1:], strict=False):
            setattr(layer, name, torch.nn.Parameter(torch.tensor(weights[source]).float()))
    return yolo


def _predictor(yolo: Any, size: int) -> Any:
    from ultralytics.models.yolo.detect import DetectionPredictor

    predictor = DetectionPredictor(
        overrides={"imgsz": size, "save": False, "verbose": False, "device": "cpu", "conf": 0.05}
    )
    threads = torch.get_num_threads()
    predictor.setup_model(yolo, verbose=False)
    torch.set_num_threads(threads)
    return predictor


def _decode_whole(path: Path) -> Image.Image:
    return ImageOps.exif_transpose(Image.open(path)).convert("RGB")


def stock_chain() -> Callable[[Path], object]:
    """A full decode, ultralytics' predict for the box and for blur, then the encoder and heads in eager torch."""
    folders = {stage: ModelFolder(bundled_models() / name, stage) for stage, name in FOLDERS.items()}
    detector, settings = folders.pop("detector"), folders["encoder"].config
    predict = _predictor(_eager_yolo(detector.tensors["detector.graph"].tobytes()), detector.config["image_size"])
    backbone, heads = load_backbone(folders["encoder"]), [load_head(folder) for folder in folders.values()]

    @torch.inference_mode()
    def run(path: Path) -> object:
        image = _decode_whole(path)
        box = tuple(predict(image)[0].boxes.xyxyn[0].tolist())
        pixels = crop_for(image, box, settings)
        features = backbone(torch.tensor(pixels[None]))
        return predict(Image.fromarray(pixels)), [head(features) for head in heads]

    return run


def papers_chain() -> Callable[[Path], object]:
    """YOLOv5s6 at 1280 px, then ResNet-50 and VGG16 at 224 px. They are untrained, which does not change their cost."""
    build_yolo(pretrained=False)  # sets ultralytics to stay offline
    from ultralytics.nn.tasks import DetectionModel

    predict = _predictor(DetectionModel("yolov5s6.yaml", nc=2, verbose=False).eval(), 1280)
    networks = [torchvision.models.resnet50().eval(), torchvision.models.vgg16().eval()]

    @torch.inference_mode()
    def run(path: Path) -> object:
        image = _decode_whole(path)
        pixels = torch.tensor(crop(image, (0.2, 0.2, 0.8, 0.8), 224)[None]).permute(0, 3, 1, 2) / 255
        return predict(image), [network(pixels) for network in networks]

    return run
