import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cervix_models.preprocessing import WHOLE_FRAME, crop_region, widen

LATTICE = {"crop_margin": 0.04, "crop_lattice": 14}
EDGES = st.lists(st.floats(0, 1), min_size=2, max_size=2).map(sorted).filter(lambda pair: pair[1] - pair[0] > 0.02)


@given(EDGES, EDGES)
@settings(derandomize=True)
def test_a_crop_on_the_lattice_keeps_the_cervix_and_stays_in_the_frame(across, down):
    box = np.array([across[0], down[0], across[1], down[1]])
    region, sides = np.array(crop_region(tuple(box), LATTICE)), np.tile(box[2:] - box[:2], 2)
    assert region.min() >= 0 and region.max() <= 1
    beyond = (region - box) * [-1, -1, 1, 1] / sides
    assert beyond.min() > -0.06 and beyond.max() < 0.25


def test_a_box_that_barely_moves_nearly_always_gets_the_same_crop():
    rng = np.random.default_rng(0)
    boxes = rng.uniform([0.05, 0.05, 0.7, 0.7], [0.3, 0.3, 0.95, 0.95], (300, 4))
    same = [crop_region(box, LATTICE) == crop_region(box + rng.normal(0, 0.001, 4), LATTICE) for box in boxes]
    assert np.mean(same) > 0.9


def test_a_mirrored_photograph_gets_the_mirrored_crop():
    x0, y0, x1, y1 = crop_region((0.1, 0.2, 0.63, 0.9), LATTICE)
    assert crop_region((0.37, 0.2, 0.9, 0.9), LATTICE) == pytest.approx((1 - x1, y0, 1 - x0, y1))


def test_without_a_lattice_the_box_is_only_widened():
    assert crop_region((0.1, 0.2, 0.6, 0.9), {"crop_margin": 0.04}) == widen((0.1, 0.2, 0.6, 0.9), 0.04)
    assert crop_region(WHOLE_FRAME, LATTICE) == WHOLE_FRAME
