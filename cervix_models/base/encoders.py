"""The frozen bases that an encoder may be built on. A config only chooses among them, and cannot name a download."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

DEPTH = 12
MOST_TUNED = 4  # as in format 1, whose gate reads the tokens after block 8
PATCH = 14
BASE_GRID = 37  # patches across the 518 px pictures that the bases were trained on
BASE_COLOURS = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # the mean and spread that those were scaled by


@dataclass(frozen=True)
class Base:
    revision: str
    width: int
    heads: int


BASES = {
    "facebook/dinov2-small": Base("ed25f3a31f01632728cabb09d1542f84ab7b0056", 384, 6),
    "facebook/dinov2-base": Base("f9e44c814b77203eaa57a6bdbbd535f21ede1415", 768, 12),
}
# Format 1 knew one encoder, so its configs do not describe it.
FORMAT_1_ENCODER = {"base_model": "facebook/dinov2-small", "tuned_blocks": 4, "base_hash": "dcd44b1c6db1a809"}


def base_of(config: Mapping[str, Any]) -> Base:
    return BASES[config["base_model"]]


def block_names(config: Mapping[str, Any]) -> list[str]:
    """From the first block to the last, as `Backbone` names them."""
    tuned = config["tuned_blocks"]
    return [*(f"frozen.{index}" for index in range(DEPTH - tuned)), *(f"tuned.{index}" for index in range(tuned))]
