"""Each stage's untrained head, from its config. Nothing in a config chooses what code runs."""

from collections.abc import Callable, Mapping
from typing import Any

from cervix_models.base.encoders import base_of
from cervix_models.networks.gates import Gate, PrototypeGate
from cervix_models.networks.heads import MaskHead, TypeHead, ViaHead
from cervix_models.networks.probes import DeviceHead


def _size(config: Mapping[str, Any]) -> tuple[int, int]:
    """The encoder's width, and the members of a committee. A format-1 head has none."""
    return base_of(config).width, config.get("members", 0)


HEADS: dict[str, Callable[[Mapping[str, Any]], Any]] = {
    "encoder": lambda config: Gate(*_size(config)) if config.get("members") else PrototypeGate(base_of(config).width),
    "device": lambda config: DeviceHead(base_of(config).width, len(config["cameras"])),
    "cervix_type": lambda config: TypeHead(*_size(config)),
    "via": lambda config: ViaHead(*_size(config)),
    "segmenter": lambda config: MaskHead(*_size(config)),
}
