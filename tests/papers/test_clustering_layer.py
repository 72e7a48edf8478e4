"""Equations 1 to 3 of the device-clustering paper."""

import numpy as np
import pytest
import torch
from scipy import stats

from cervix_models.papers.clustering_layer import ClusteringLayer, clustering_loss, target_distribution

ASSIGNMENTS = torch.tensor([[0.8, 0.2], [0.4, 0.6]])


def test_assignments_follow_students_t_with_one_degree_of_freedom():
    codes, centres = np.random.default_rng(0).normal(size=(2, 3, 5))
    layer = ClusteringLayer(3, 5)
    layer.start_from(torch.tensor(centres))
    density = stats.t(1).pdf(np.linalg.norm(codes[:, None] - centres, axis=2))
    assert layer(torch.tensor(codes)).detach().numpy() == pytest.approx(density / density.sum(1)[:, None], abs=1e-6)


def test_target_matches_a_hand_worked_example():
    # Cluster sizes are 1.2 and 0.8, so the rows are as 0.64 / 1.2 to 0.04 / 0.8, and 0.16 / 1.2 to 0.36 / 0.8.
    target = target_distribution(ASSIGNMENTS.clone().requires_grad_())
    assert target.numpy() == pytest.approx(np.array([[32, 3], [8, 27]]) / 35)


def test_a_weight_counts_as_repeats_of_its_row():
    weighted = target_distribution(ASSIGNMENTS, torch.tensor([0.25, 0.75]))
    assert torch.allclose(weighted, target_distribution(ASSIGNMENTS[[0, 1, 1, 1]])[:2])


def test_loss_is_the_divergence_of_assignments_from_the_target():
    target = target_distribution(ASSIGNMENTS)
    expected = stats.entropy(target.numpy(), ASSIGNMENTS.numpy(), axis=1).mean()
    assert clustering_loss(ASSIGNMENTS, target).item() == pytest.approx(expected, abs=1e-6)
