"""Where the crop leaves the gate in doubt, it sees the whole frame too: a speculum, teeth or toes settle the matter."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from cervix_models.runtime.contract import Numbers

SUREST = 1e-7  # float32 cannot hold a chance nearer to 1
CROP_SAY = 0.5  # on a mouth, the detector picks the part that looks most like a cervix
FRAME = "frame_probability"  # means something only for a whole frame in its natural colours


def with_second_look(numbers: Numbers, gate: Mapping[str, Any], natural_frame: Callable[[], Numbers]) -> Numbers:
    """`gate` is the encoder stage's config. One without the threshold was never shown whole frames."""
    first, numbers = numbers["cervix_probability"], {name: value for name, value in numbers.items() if name != FRAME}
    if not first < gate["thresholds"].get("second_look", 0):
        return numbers
    return numbers | {"cervix_probability": both_looks(first, natural_frame()[FRAME])}


def both_looks(crop: Any, frame: Any) -> Any:
    """The chance whose logit is the frame's, plus a share of the crop's."""
    chances = np.array([crop, frame], float).clip(SUREST, 1 - SUREST)
    crop_odds, frame_odds = chances / (1 - chances)
    odds = crop_odds**CROP_SAY * frame_odds
    return odds / (1 + odds)
