"""One way up for the eight mirrored and quarter-turned copies of a picture, so that all get the same answer."""

from typing import Any


def usual_turns(pixels: Any) -> tuple[Any, Any, Any]:
    """Whether to flip the rows, flip the columns and then transpose, to bring the brightest side to the top.

    `pixels` is a float array or tensor of ... x side x side x channels. Each answer has its leading shape.
    """
    grey, half = pixels.sum(-1), int(pixels.shape[-2]) // 2
    down = (grey[..., -half:, :] - grey[..., :half, :]).sum(-1).sum(-1)
    right = (grey[..., -half:] - grey[..., :half]).sum(-1).sum(-1)
    return down > 0, right > 0, abs(right) > abs(down)
