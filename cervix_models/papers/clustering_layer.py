"""Deep embedded clustering (Xie, Girshick and Farhadi, 2016): soft assignments, their target, and the loss."""

import torch
from torch import Tensor, nn


class ClusteringLayer(nn.Module):
    """Codes (N x width) to soft assignments (N x clusters), by Student's t with one degree of freedom."""

    def __init__(self, clusters: int, width: int) -> None:
        super().__init__()
        self.centres = nn.Parameter(nn.init.xavier_uniform_(torch.empty(clusters, width)))

    def start_from(self, centres: Tensor) -> None:
        with torch.no_grad():
            self.centres.copy_(centres)

    def squared_distances(self, codes: Tensor) -> Tensor:
        return (codes.float()[:, None] - self.centres).square().sum(-1)

    def forward(self, codes: Tensor) -> Tensor:
        kernel = 1 / (1 + self.squared_distances(codes))
        return kernel / kernel.sum(1, keepdim=True)


@torch.no_grad()
def target_distribution(assignments: Tensor, weights: Tensor | None = None) -> Tensor:
    """Squared, to favour confident rows, and divided by cluster size, in which each row counts by its weight."""
    sharpened = assignments.square() / (assignments.sum(0) if weights is None else weights @ assignments)
    return sharpened / sharpened.sum(1, keepdim=True)


def clustering_loss(assignments: Tensor, target: Tensor) -> Tensor:
    """KL(target || assignments), averaged over rows."""
    return nn.functional.kl_div(assignments.log(), target, reduction="batchmean")
