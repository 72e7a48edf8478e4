"""Losses that skip what is not labelled, which is marked -1."""

import torch
from torch import Tensor
from torch.nn import functional


def masked_mean(values: Tensor, known: Tensor) -> Tensor:
    return (values * known).sum() / known.sum().clamp(min=1)


def class_loss(logits: Tensor, labels: Tensor, smoothing: float = 0.05) -> Tensor:
    each = functional.cross_entropy(logits, labels, ignore_index=-1, label_smoothing=smoothing, reduction="none")
    return masked_mean(each, labels >= 0)


def via_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """`logits` are abnormal and suspicious; `labels` are 0 negative, 1 positive and 2 suspicious."""
    targets = torch.stack([0.04 + 0.92 * (labels >= 1), 0.01 + 0.95 * (labels == 2)], 1)
    each = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return masked_mean(each[:, 0] + 0.5 * each[:, 1], labels >= 0)


def mask_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """Cross-entropy plus soft Dice, averaged over the kinds of mask. Only a mask without a -1 has a Dice."""
    known, masks, predicted = masks >= 0, masks.clamp(min=0), logits.sigmoid()
    entropy = functional.binary_cross_entropy_with_logits(logits, masks, reduction="none")
    dice = 2 * (predicted * masks).sum((2, 3)) / ((predicted.square() + masks.square()).sum((2, 3)) + 1)
    drawn = known.all((2, 3)) & (masks.amax((2, 3)) > 0)
    kinds = [
        masked_mean(2 * entropy[:, kind], known[:, kind]) + masked_mean(1 - dice[:, kind], drawn[:, kind])
        for kind in range(masks.shape[1])
    ]
    return torch.stack(kinds).mean()


def chance_loss(logits: Tensor, chances: Tensor) -> Tensor:
    """Cross-entropy with a chance for each output, summed over the outputs."""
    each = functional.binary_cross_entropy_with_logits(logits, 0.01 + 0.98 * chances, reduction="none")
    known = chances >= 0
    return ((each * known).sum(0) / known.sum(0).clamp(min=1)).sum()
