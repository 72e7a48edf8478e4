"""Five families of texture features, each from a uint8 grey picture and the mask of the region to measure."""

import numpy as np
import pywt
from scipy import ndimage
from scipy.special import entr
from skimage.feature import graycomatrix, local_binary_pattern
from skimage.measure import label

LEVELS = 256
WAVELET = "bior3.3"

Features = dict[str, float]


def _bits(probabilities: np.ndarray) -> float:
    return entr(probabilities[probabilities > 0]).sum() / np.log(2)


def _variance(values: np.ndarray, probabilities: np.ndarray) -> float:
    return probabilities @ (values - probabilities @ values) ** 2


def _ratio(top: float, bottom: float) -> float:
    """A flat region has nothing to divide by, and must still give a finite number."""
    return top / bottom if bottom > 1e-12 else 0.0


def _levels_inside(grey: np.ndarray, region: np.ndarray) -> np.ndarray:
    """Counted from 1, with 0 outside the region."""
    return (grey.astype(np.uint16) + 1) * region


def glcm(grey: np.ndarray, region: np.ndarray) -> Features:
    """Haralick's 14 (1973): their mean and range over the four directions to a neighbour."""
    counts = graycomatrix(_levels_inside(grey, region), [1], np.arange(4) * np.pi / 4, LEVELS + 1, symmetric=True)
    directions = [_haralick(counts[1:, 1:, 0, direction]) for direction in range(4)]
    return {
        f"GLCM_{name}_{summary}": float(summarise([each[name] for each in directions]))
        for summary, summarise in (("Mean", np.mean), ("Range", np.ptp))
        for name in directions[0]
    }


def _haralick(counts: np.ndarray) -> Features:
    i, j = np.nonzero(counts)
    p = counts[i, j] / counts.sum()
    marginal, sums, differences = (np.bincount(index, p) for index in (i, i + j, abs(i - j)))
    mean, variance, entropy, marginal_entropy = p @ i, _variance(i, p), _bits(p), _bits(marginal)
    information = max(2 * marginal_entropy - entropy, 0)
    # Haralick's Q is similar to the square of this symmetric matrix, whose eigenvalues are far cheaper.
    present = np.flatnonzero(marginal)
    root = np.sqrt(marginal[present] * counts.sum())
    eigenvalues = np.linalg.eigvalsh(counts[np.ix_(present, present)] / root / root[:, None])
    return {
        "ASM": p @ p,
        "Contrast": p @ (i - j) ** 2,
        "Correlation": _ratio(p @ ((i - mean) * (j - mean)), variance),
        "SumOfSquaresVariance": variance,
        "InverseDifferenceMoment": p @ (1 / (1 + (i - j) ** 2)),
        "SumAverage": 2 * mean,
        "SumVariance": _variance(i + j, p),
        "SumEntropy": _bits(sums),
        "Entropy": entropy,
        "DifferenceVariance": _variance(abs(i - j), p),
        "DifferenceEntropy": _bits(differences),
        "Information1": _ratio(-information, marginal_entropy),
        "Information2": np.sqrt(1 - np.exp(-2 * information)),
        "MaximalCorrelationCoefficient": np.sort(abs(eigenvalues))[:-1].max(initial=0),
    }


def ngtdm(grey: np.ndarray, region: np.ndarray) -> Features:
    """Amadasun and King's five (1989), per pixel so that the region's area does not count."""
    surrounded = ndimage.binary_erosion(region, np.ones((3, 3)))
    centre = grey[surrounded]
    neighbours = (ndimage.correlate(grey.astype(int), np.ones((3, 3), int))[surrounded] - centre) / 8
    levels = np.unique(centre).astype(int)
    p = np.bincount(centre)[levels] / len(centre)
    s = np.bincount(centre, abs(centre - neighbours))[levels] / len(centre)
    gaps, pair_share = abs(levels - levels[:, None]), p + p[:, None]
    return {
        "NGTDM_Coarseness": _ratio(1, p @ s),
        "NGTDM_Contrast": s.sum() * (p @ gaps**2 @ p) / (LEVELS * (LEVELS - 1)),
        "NGTDM_Busyness": _ratio(p @ s, abs(np.subtract.outer(levels * p, levels * p)).sum()),
        "NGTDM_Complexity": (gaps * np.add.outer(p * s, p * s) / pair_share).sum(),
        "NGTDM_Strength": _ratio((pair_share * gaps**2).sum(), s.sum()),
    }


def zones(grey: np.ndarray, region: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The level (from 1) and size of every patch of equal pixels that share sides, found in one pass."""
    levels = _levels_inside(grey, region)
    zone = label(levels, connectivity=1)[region] - 1
    sizes = np.bincount(zone)
    return np.bincount(zone, levels[region]) / sizes, sizes.astype(float)


def glszm(grey: np.ndarray, region: np.ndarray) -> Features:
    """Thibault's 14 (2009), as means over the zones: the matrix of levels by sizes is nearly all zeros."""
    level, size = zones(grey, region)

    def shares(values: np.ndarray) -> np.ndarray:
        return np.unique_counts(values).counts / len(values)

    return {
        "GLSZM_SmallZoneEmphasis": np.mean(1 / size**2),
        "GLSZM_LargeZoneEmphasis": np.mean(size**2),
        "GLSZM_GrayLevelNonuniformity": np.sum(shares(level) ** 2),
        "GLSZM_ZoneSizeNonuniformity": np.sum(shares(size) ** 2),
        "GLSZM_ZonePercentage": 1 / size.mean(),
        "GLSZM_LowGrayLevelZoneEmphasis": np.mean(1 / level**2),
        "GLSZM_HighGrayLevelZoneEmphasis": np.mean(level**2),
        "GLSZM_SmallZoneLowGrayLevelEmphasis": np.mean(1 / (size * level) ** 2),
        "GLSZM_SmallZoneHighGrayLevelEmphasis": np.mean((level / size) ** 2),
        "GLSZM_LargeZoneLowGrayLevelEmphasis": np.mean((size / level) ** 2),
        "GLSZM_LargeZoneHighGrayLevelEmphasis": np.mean((size * level) ** 2),
        "GLSZM_GrayLevelVariance": level.var(),
        "GLSZM_ZoneSizeVariance": size.var(),
        "GLSZM_ZoneSizeEntropy": _bits(shares(size * LEVELS + level)),
    }


def wavelet(grey: np.ndarray, region: np.ndarray) -> Features:
    """Mean and spread of the magnitudes in one level's three detail bands."""
    _, details = pywt.dwt2(grey.astype(float), WAVELET)
    inside = pywt.dwt2(region.astype(float), WAVELET)[0] > 1  # the approximation doubles a constant
    return {
        f"DWT_{band}_{summary}": summarise(abs(detail[inside]))
        for band, detail in zip(("Horizontal", "Vertical", "Diagonal"), details, strict=True)
        for summary, summarise in (("Mean", np.mean), ("Std", np.std))
    }


def lbp(grey: np.ndarray, region: np.ndarray) -> Features:
    """The share of each rotation-invariant pattern of eight neighbours: 0 to 8 as bright, or 9 for not uniform."""
    patterns = local_binary_pattern(grey, 8, 1, "uniform")[region].astype(int)
    return {f"LBP_{code}": count / len(patterns) for code, count in enumerate(np.bincount(patterns, minlength=10))}


FAMILIES = (glcm, ngtdm, glszm, wavelet, lbp)
