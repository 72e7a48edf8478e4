"""Measure the ranges that the encoder's 8-bit products are balanced for, and replace the package's.

They affect only rounding, so one set serves every encoder. Run `python -m cervix_models.training.ranges DIR`.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from cervix_models.data.rows import photographs
from cervix_models.data.sources import is_repeat
from cervix_models.networks.backbone import Backbone
from cervix_models.networks.loading import load_backbone
from cervix_models.networks.quantising import RANGES, products
from cervix_models.preprocessing import crop_for
from cervix_models.storage.model_folder import bundled_models
from cervix_models.training.workbench import Workbench

PHOTOGRAPHS = 96


@torch.no_grad()
def measure_ranges(backbone: Backbone, crops: np.ndarray) -> dict[str, Tensor]:
    ranges: dict[nn.Module, Tensor] = {}

    def note(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        values = inputs[0].flatten(0, 1)
        ranges[layer] = torch.stack([values.mean(0), *values.aminmax(dim=0)]).half()

    hooks = [layer.register_forward_pre_hook(note) for layer in products(backbone).values()]
    backbone(torch.tensor(crops))
    for hook in hooks:
        hook.remove()
    return {name: ranges[layer] for name, layer in products(backbone).items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DIR")
    bench = Workbench(bundled_models(), parser.parse_args().data)
    full_size = bench.rows[(bench.rows.split == "train") & ~is_repeat(bench.rows)]
    rows, encoder = full_size.sample(frac=1, random_state=0).head(PHOTOGRAPHS), bench.folder("encoder")
    crops = [crop_for(photo.image, bench.detector.find(photo)[0], encoder.config) for photo in photographs(rows)]
    save_file(measure_ranges(load_backbone(encoder), np.stack(crops)), RANGES)


if __name__ == "__main__":
    main()
