"""IVANET's texture features beside pyfeats', on real regions. Prints median CPU milliseconds; fails under 10 times."""

import argparse
import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyfeats

from cervix_models.papers.ivanet import textures
from cervix_models.papers.ivanet.features import to_grey
from cervix_models.papers.ivanet.region import isolate
from cervix_models.papers.ivanet.settings import Settings
from cervix_models.photos.reading import read_photo
from cervix_models.preprocessing import WHOLE_FRAME, crop

TARGET = 10

Family = Callable[[np.ndarray, np.ndarray], object]
# The same work: one wavelet level, and one LBP radius.
PYFEATS: dict[Family, Family] = {
    textures.glcm: lambda grey, region: pyfeats.glcm_features(grey * region),
    textures.ngtdm: pyfeats.ngtdm_features,
    textures.glszm: pyfeats.glszm_features,
    textures.wavelet: lambda grey, region: pyfeats.dwt_features(grey, region, textures.WAVELET, levels=1),
    textures.lbp: lambda grey, region: pyfeats.lbp_features(grey, region, P=[8], R=[1]),
}


def cpu_ms(family: Family, regions: list[tuple[np.ndarray, np.ndarray]]) -> float:
    family(*regions[0])
    times = []
    for grey, region in regions:
        start = time.process_time()
        family(grey, region)
        times.append(time.process_time() - start)
    return round(1000 * statistics.median(times), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    paths = sorted((parser.parse_args().data / "cervix/jhpiego").glob("*.jpg"))[:5]
    isolated = [isolate(crop(read_photo(path).image, WHOLE_FRAME, Settings().image_size)) for path in paths]
    regions = [(to_grey(pixels), region) for pixels, region in isolated]
    ours = {family.__name__: cpu_ms(family, regions) for family in textures.FAMILIES}
    theirs = {family.__name__: cpu_ms(PYFEATS[family], regions) for family in textures.FAMILIES}
    times_faster = round(sum(theirs.values()) / sum(ours.values()), 1)
    print(json.dumps({"ours": ours, "pyfeats": theirs, "times faster": times_faster}, indent=1))
    if times_faster < TARGET:
        sys.exit(f"The textures are less than {TARGET} times faster than pyfeats.")


if __name__ == "__main__":
    main()
