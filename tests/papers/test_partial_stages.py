from dataclasses import replace

import numpy as np

from cervix_models.report.html import page
from cervix_models.report.text import summary
from tests.support import CONFIGS, drawing, masks, scripted_screener


def test_a_segmenter_of_lesions_alone_claims_nothing_about_the_rest():
    lesion_only = masks()
    lesion_only[[0, 1, 3]] = np.nan
    screener = scripted_screener(masks=lesion_only, via_score=0.9)
    screener.configs = CONFIGS | {"segmenter": {"crop_margin": 0.04, "thresholds": {"lesion": 0.5}}}
    report, whole = screener(drawing(), acetic=True), scripted_screener(via_score=0.9)(drawing(), acetic=True)
    assert report.regions == replace(whole.regions, scj=None, cervix=None, os=None)
    assert report.via.findings == replace(
        whole.via.findings, covers_over_75=None, cervix_covered=None, clock_hours=None
    )
    assert "Extent: about" in summary(whole) and "Extent: about" not in summary(report)
    assert 'value="lesion"' in page(report) and 'value="scj"' not in page(report)
