import numpy as np
import pyfeats
import pytest
import pywt
from mahotas.features import haralick
from pyfeats.textural.glszm import glszm as pyfeats_zone_matrix
from scipy import ndimage, signal

from cervix_models.papers.ivanet import textures
from cervix_models.papers.ivanet.features import colour, describe
from cervix_models.papers.ivanet.region import find_reflections, find_region, remove_reflections, zoom

PINK = (205, 110, 125)


def disc(side, radius, x=0.0, y=0.0):
    across = np.linspace(-1, 1, side)
    return np.hypot(across - x, across[:, None] - y) < radius


def everywhere(grey):
    return np.ones(grey.shape, bool)


def tissue(side=200):
    return (PINK + np.random.default_rng(0).normal(0, 2, (side, side, 3))).astype(np.uint8)


@pytest.fixture
def grey():
    return (120 + ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 25, (40, 40)), 1.5)).astype(np.uint8)


REGION = disc(40, 0.9, x=0.2)


def test_glcm_matches_pyfeats_inside_the_region(grey):
    means, ranges, mean_names, range_names = pyfeats.glcm_features(grey * REGION)
    expected = dict(zip(mean_names + range_names, np.r_[means, ranges], strict=True))
    # By default pyfeats' mahotas takes the variance of the histogram's heights, not of the differences.
    variances = haralick(grey * REGION, ignore_zeros=True, use_x_minus_y_variance=True)[:, 9]
    expected |= {"GLCM_DifferenceVariance_Mean": variances.mean(), "GLCM_DifferenceVariance_Range": np.ptp(variances)}
    ours = textures.glcm(grey, REGION)
    assert list(ours) == list(expected)
    for name in (name for name in ours if "MaximalCorrelation" not in name):
        assert ours[name] == pytest.approx(expected[name], rel=1e-6), name


def test_the_maximal_correlation_coefficient_is_haralicks(grey):
    roots = []
    for here, there in [
        (grey[:, :-1], grey[:, 1:]),
        (grey[:-1], grey[1:]),
        (grey[:-1, :-1], grey[1:, 1:]),
        (grey[:-1, 1:], grey[1:, :-1]),
    ]:
        p = np.zeros((256, 256))
        np.add.at(p, (here, there), 1)
        p += p.T
        p = p[p.any(0)][:, p.any(0)] / p.sum()
        q = np.einsum("ik,jk,i,k->ij", p, p, 1 / p.sum(1), 1 / p.sum(0))
        roots.append(np.sort(np.linalg.eigvals(q).real)[-2] ** 0.5)
    ours = textures.glcm(grey, everywhere(grey))
    assert ours["GLCM_MaximalCorrelationCoefficient_Mean"] == pytest.approx(np.mean(roots))
    assert ours["GLCM_MaximalCorrelationCoefficient_Range"] == pytest.approx(np.ptp(roots))


def test_ngtdm_matches_pyfeats(grey):
    assert list(textures.ngtdm(grey, REGION).values()) == pytest.approx(pyfeats.ngtdm_features(grey, REGION)[0])


def test_zones_match_pyfeats_once_its_background_zones_are_removed(grey):
    expected = pyfeats_zone_matrix(grey, everywhere(grey))
    for level, row in enumerate(expected):
        row[(grey != level).sum()] -= 1
    levels, sizes = textures.zones(grey, everywhere(grey))
    ours = np.zeros_like(expected)
    np.add.at(ours, (levels.astype(int) - 1, sizes.astype(int)), 1)
    assert np.array_equal(ours, expected)


def test_glszm_of_a_worked_example():
    grey = np.array([[0, 0, 1, 1], [1, 3, 3, 1], [1, 3, 0, 1]], np.uint8)
    region = everywhere(grey)
    region[:, 3] = False
    # Zones as (level from 1, size): (1, 2), (1, 1), (2, 1), (2, 2), (4, 3).
    expected = [
        (1 / 4 + 1 + 1 + 1 / 4 + 1 / 9) / 5,
        (4 + 1 + 1 + 4 + 9) / 5,
        (4 + 4 + 1) / 25,
        (4 + 4 + 1) / 25,
        5 / 9,
        (1 + 1 + 1 / 4 + 1 / 4 + 1 / 16) / 5,
        (1 + 1 + 4 + 4 + 16) / 5,
        (1 / 4 + 1 + 1 / 4 + 1 / 16 + 1 / 144) / 5,
        (1 / 4 + 1 + 4 + 1 + 16 / 9) / 5,
        (4 + 1 + 1 / 4 + 1 + 9 / 16) / 5,
        (4 + 1 + 4 + 16 + 144) / 5,
        26 / 5 - 2**2,
        19 / 5 - 1.8**2,
        np.log2(5),
    ]
    assert list(textures.glszm(grey, region).values()) == pytest.approx(expected)


def test_wavelet_features_match_direct_filtering(grey):
    low, high = pywt.Wavelet("bior3.3").filter_bank[:2]
    padded = np.pad(grey.astype(float), 7, "symmetric")
    bands = [
        abs(signal.convolve2d(padded, np.outer(down, across), "valid")[1::2, 1::2])
        for down, across in [(high, low), (low, high), (high, high)]
    ]
    expected = [summary for band in bands for summary in (band.mean(), band.std())]
    assert list(textures.wavelet(grey, everywhere(grey)).values()) == pytest.approx(expected)


def test_lbp_of_a_worked_example():
    grey = np.tile(np.array([10, 10, 10, 90, 90, 90, 10, 200, 10], np.uint8), (5, 1))
    region = np.zeros(grey.shape, bool)
    region[2, [2, 3, 5, 7]] = True  # the foot of a step, the two rims of a plateau, and a thin ridge
    assert list(textures.lbp(grey, region).values()) == [0, 0, 0, 0, 0, 0.5, 0, 0, 0.25, 0.25]


@pytest.mark.parametrize("family", textures.FAMILIES)
def test_what_lies_away_from_the_region_does_not_count(grey, family):
    region = disc(40, 0.5)
    assert family(np.where(disc(40, 0.9), grey, 0), region) == pytest.approx(family(grey, region))


def test_colour_of_a_worked_example():
    pixels = np.array([[[200, 100, 50], [100, 20, 150], [9, 9, 9]]], np.uint8)
    expected = [150, 50, 60, 40, 100, 50, 0.35, 0.15, 0.875, 0.625, 175, 25]
    assert list(colour(pixels, np.array([[True, True, False]])).values()) == pytest.approx(expected)


def test_glare_is_painted_over_and_acetowhite_is_not():
    pixels, glare, patch = tissue(), disc(200, 0.08, x=-0.4), disc(200, 0.2, x=0.4)
    pixels[glare], pixels[patch] = 255, (230, 200, 205)
    matte = remove_reflections(pixels)
    assert find_reflections(pixels)[glare].all()
    assert abs(matte[glare] - np.array(PINK)).max() < 10
    assert (matte[disc(200, 0.16, x=0.4)] == (230, 200, 205)).all()


def test_the_region_follows_the_red_middle_and_is_zoomed_to_the_frame():
    cervix = disc(200, 0.7, x=0.08)
    pixels = np.where(cervix[..., None], tissue(), np.uint8(90))
    region = find_region(pixels)
    assert (region & cervix).sum() / (region | cervix).sum() > 0.95
    zoomed, mask = zoom(pixels, region)
    assert (mask == disc(200, 1)).mean() > 0.95
    assert zoomed[mask].mean(0) == pytest.approx(PINK, abs=4)


@pytest.mark.parametrize("side", [32, 200])
@pytest.mark.parametrize("level", [0, 255, "noise"])
def test_any_picture_gives_the_75_features_as_finite_numbers(side, level):
    noise = np.random.default_rng(0).integers(256, size=(side, side, 3), dtype=np.uint8)
    features = describe(noise if level == "noise" else np.full_like(noise, level))
    counts = [sum(name.startswith(family) for name in features) for family in ("GLCM", "NGTDM", "GLSZM", "DWT", "LBP")]
    assert (len(features), counts) == (75, [28, 5, 14, 6, 10])
    assert np.isfinite(list(features.values())).all()
