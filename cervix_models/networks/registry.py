"""Each stage's untrained head, from its config. Nothing in a config chooses what code runs."""

from collections.abc import Callable, Mapping
from typing import Any

from cervix_models.base.encoders import base_of
from cervix_models.networks.heads import MaskHead, TypeHead, ViaHead
from cervix_models.networks.probes import DeviceHead, Gate

HEADS: dict[str, Callable[[Mapping[str, Any]], Any]] = {
    "encoder": lambda config: Gate(base_of(config).width),
    "device": lambda config: DeviceHead(base_of(config).width, len(config["cameras"])),
    "cervix_type": lambda config: TypeHead(base_of(config).width),
    "via": lambda config: ViaHead(base_of(config).width),
    "segmenter": lambda config: MaskHead(base_of(config).width),
}
