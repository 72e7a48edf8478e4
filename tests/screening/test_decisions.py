import json

import numpy as np
import pytest
from PIL import Image

from cervix_models import CervixError
from cervix_models.photos.reading import read_photo
from tests.support import BOX, drawing, encoded, masks, scripted_screener


def report_with(acetic=True, picture=None, **numbers):
    return scripted_screener(**numbers)(picture or drawing(), acetic=acetic)


def codes(reasons):
    return [reason.code for reason in reasons]


@pytest.mark.parametrize(
    ("score", "suspicion", "reading"),
    [
        (0.29, 0, "negative"),
        (0.3, 0, "indeterminate"),
        (0.6, 0, "positive"),
        (0.9, 0.8, "suspicious"),
        (0.1, 0.8, "indeterminate"),
    ],
)
def test_thresholds_turn_scores_into_readings(score, suspicion, reading):
    via = report_with(via_score=score, suspicious_score=suspicion).via
    assert (via.reading, via.result) == (reading, reading)
    assert (via.ablation_checklist is not None) == (reading == "positive")


LIMITS = [
    ({"acetic": None}, "acid_not_confirmed"),
    ({"acetic": False}, "acid_not_confirmed"),
    ({"no_acid_probability": 0.9}, "acid_not_seen"),
    ({"type_probabilities": [0.1, 0.2, 0.7]}, "zone_not_visible"),
    ({"junction_visible": [0.8, 0.2]}, "zone_not_visible"),
    ({"camera_distances": [1.2, 1.5]}, "camera_not_validated"),
    ({"camera_distances": [0.8, 0.81]}, "camera_not_validated"),
    ({"camera_distances": [1.5, 0.5]}, "camera_not_validated"),
]


@pytest.mark.parametrize(("situation", "code"), LIMITS)
def test_each_safety_rule_withholds_a_negative_but_not_a_positive(situation, code):
    report = report_with(**situation)
    assert (report.via.reading, report.via.result, codes(report.reasons)) == ("negative", "indeterminate", [code])
    assert report.headline == "nothing_seen"
    positive = "needs_acid" if situation.get("acetic") is False else "positive"
    assert report_with(**situation, via_score=0.9).headline == positive


@pytest.mark.parametrize(
    ("situation", "status", "code"),
    [
        ({"cervix_probability": 0.2}, "not_cervix", "not_cervix"),
        ({"cervix_probability": 0.2, "blur_probability": 0.9}, "retake", "blurry"),
        ({"cervix_probability": 0.05, "blur_probability": 0.9}, "not_cervix", "not_cervix"),
        ({"unreadable_probability": 0.9}, "retake", "blurry"),
        ({"swapped_probability": 0.9}, "retake", "wrong_colours"),
        ({"cervix_probability": float("nan")}, "not_cervix", "not_cervix"),
        ({"blur_probability": 0.9}, "retake", "blurry"),
        ({"picture": drawing((120, 90))}, "retake", "too_small"),
        ({"picture": Image.new("RGB", (640, 480), (30, 12, 15))}, "retake", "too_dark"),
        ({"picture": Image.new("RGB", (640, 480), (255, 230, 232))}, "retake", "overexposed"),
        ({"picture": b"not a picture"}, "error", "not_a_picture"),
    ],
)
def test_a_refusal_has_no_reading_and_never_hides_a_cancer(situation, status, code):
    report = report_with(**situation)
    assert (report.status, report.cervix_type, report.via, report.regions) == (status, None, None, None)
    assert codes(report.reasons) == [code, "refer_if_suspicious"]
    assert "needs referral" in report.reasons[-1].message


def test_glare_counts_on_the_cervix_only():
    on_speculum, on_cervix = drawing(), drawing()
    on_speculum.paste("white", (0, 0, 120, 480))
    on_cervix.paste("white", (230, 150, 410, 330))
    assert report_with(picture=on_speculum).quality.glare_fraction == 0
    assert "glare" in codes(report_with(picture=on_cervix).reasons)


@pytest.mark.parametrize("stains", [[0.01, 0.89, 0.1], [0.01, 0.1, 0.89]])
def test_a_stained_view_gets_a_type_but_no_via(stains):
    report = report_with(stain_probabilities=stains)
    assert (report.status, report.cervix_type.label, report.via, report.regions.lesion) == ("ok", 1, None, None)


def test_outlines_land_on_the_photograph_and_clock_hours_follow_them():
    report = report_with(via_score=0.9)
    (ring,) = report.regions.lesion
    assert np.mean(ring, 0) == pytest.approx((0.63, 0.37), abs=0.01)
    assert report.regions.os == pytest.approx((0.5, 0.5), abs=0.01)
    assert report.via.findings.clock_hours == [1, 2]
    assert report.via.findings.cervix_covered == pytest.approx((0.1 / 0.46) ** 2, abs=0.005)
    assert report_with(masks=masks()[:, :, ::-1]).via.findings.clock_hours == [10, 11]


@pytest.mark.parametrize("situation", [{"type_probabilities": [0.1, 0.2, 0.7]}, {"junction_visible": [0.8, 0.2]}])
def test_either_head_hides_the_zone_and_bars_ablation(situation):
    report = report_with(via_score=0.9, **situation)
    assert (report.cervix_type.label, report.via.findings.junction_visible) == (3, False)
    assert (codes(report.via.do_not_ablate), report.via.ablation_checklist) == (["zone_hidden"], None)
    assert report.next_step.endswith("Do not ablate: the transformation zone is not fully visible.")


def test_an_outline_gives_way_only_to_a_negative_reading_without_acetowhite():
    negative, positive = (report_with(via_score=score, acetowhite=[0.7, 0.1, 0.2]) for score in (0.1, 0.9))
    assert (negative.via.result, negative.via.findings.acetowhite, negative.regions.lesion) == (
        "negative",
        "absent",
        [],
    )
    assert (positive.via.findings.acetowhite, len(positive.regions.lesion)) == ("dense", 1)


def test_without_acid_a_white_area_is_not_via_positive_but_a_cancer_stands():
    white, growth = (report_with(False, via_score=0.9, suspicious_score=score) for score in (0, 0.9))
    assert (white.via.reading, white.via.result, white.headline) == ("positive", "indeterminate", "needs_acid")
    assert white.next_step.startswith("Apply 3-5% acetic acid")
    assert (growth.via.result, codes(growth.via.do_not_ablate)) == ("suspicious", ["cancer_suspected"])


def test_an_untrusted_finding_is_not_shown():
    findings = report_with(via_score=0.9, masks=masks(lesion=False), covers_over_75=[0.1, 0.9]).via.findings
    assert (findings.acetowhite, findings.covers_over_75) == ("thin", None)


@pytest.mark.parametrize(
    ("situation", "notes"),
    [
        ({"masks": masks(lesion=False)}, []),
        ({}, ["outline_but_negative"]),
        ({"suspicious_score": 0.9}, ["possible_cancer"]),
        ({"acetowhite": [1, 0, 0], "via_score": 0.9}, ["outline_without_acetowhite"]),
        ({"masks": masks(lesion=False), "acetowhite": [0, 0, 1]}, ["acetowhite_but_negative"]),
        ({"masks": masks(lesion=False), "via_score": 0.9}, ["abnormal_without_outline"]),
        ({"masks": masks(lesion=False), "acetowhite": [1, 0, 0], "via_score": 0.9}, ["abnormal_without_acetowhite"]),
    ],
)
def test_contradictions_are_stated(situation, notes):
    assert codes(report_with(**situation).via.notes) == notes


def test_json_follows_the_contract():
    fields = json.loads(json.dumps(report_with().to_dict(), allow_nan=False))
    assert fields["cervix"] == {"box": list(BOX), "confidence": 0.95}
    assert fields["cervix_type"] == {"label": 1, "probabilities": [0.7, 0.2, 0.1]}
    assert {"blur_probability", "glare_fraction", "stage"} <= fields["quality"].keys()
    assert {"cluster", "name", "familiar", "via_validated"} <= fields["device"].keys()
    assert {"score", "reading", "result"} <= fields["via"].keys()
    assert "evidence" not in fields


def test_a_list_gives_a_list_in_order_and_one_bad_file_stops_nothing(tmp_path):
    screener = scripted_screener(via_score=lambda photo: photo.size[0] / 1000)
    widths = range(400, 900, 25)
    reports = screener([*(encoded(drawing((width, 400))) for width in widths), tmp_path / "missing.jpg"])
    assert [report.via.score for report in reports[:-1]] == [width / 1000 for width in widths]
    assert (reports[-1].status, reports[-1].file) == ("error", str(tmp_path / "missing.jpg"))


def test_answers_that_would_be_misread_are_refused():
    with pytest.raises(TypeError, match="acetic"):
        report_with(acetic="no")
    with pytest.raises(CervixError, match="fractions"):
        scripted_screener()(drawing(), box=(10, 10, 300, 300))


class TestSeveralShots:
    screener = scripted_screener(
        via_score=lambda photo: photo.size[0] / 1000 - 0.4,
        blur_probability=lambda photo: float(photo.size[1] == 401),
        type_probabilities=lambda photo: [0, 0, 1] if photo.size[1] == 402 else [1, 0, 0],
    )

    def combine(self, *sizes, **options):
        return self.screener.combine([drawing(size) for size in sizes], acetic=True, **options)

    def test_the_most_concerning_usable_shot_leads_and_disagreement_is_shown(self):
        report = self.combine((500, 400), (1100, 400), (1300, 401))
        assert (report.via.result, codes(report.reasons)) == ("positive", ["shots_disagree"])
        assert [shot.reading for shot in report.shots] == ["negative", "positive", None]

    def test_a_safety_rule_on_any_shot_holds_for_all(self):
        assert self.combine((600, 400), (500, 400)).via.result == "negative"
        assert self.combine((600, 400), (500, 402)).via.result == "indeterminate"

    def test_no_usable_shot_means_a_retake(self):
        assert self.combine((600, 401), (500, 401)).status == "retake"

    def test_the_photograph_from_before_is_shown_or_its_fault_named(self):
        assert self.combine((500, 400), before=drawing((300, 200))).evidence.before.size == (300, 200)
        assert codes(self.combine((500, 400), before=b"").reasons) == ["before_unreadable"]


def by_width(**at_700):
    """A screener that is negative, but for pictures 700 px wide."""
    usual = scripted_screener().stages["via"](read_photo(drawing()), None)
    return scripted_screener(
        **{name: lambda photo, name=name: at_700[name] if photo.size[0] == 700 else usual[name] for name in at_700}
    )


@pytest.mark.parametrize("after", [drawing(), b""], ids=["negative", "unreadable"])
def test_a_cancer_from_before_the_acid_leads(after):
    report = by_width(via_score=0.9, suspicious_score=0.9).combine([after], acetic=True, before=drawing((700, 480)))
    assert (report.headline, report.acetic, codes(report.reasons)) == ("suspicious", False, ["cancer_before_acid"])
    assert [(shot.leads, shot.before_acid) for shot in report.shots] == [(False, False), (True, True)]
    assert (report.evidence.image.width, report.evidence.before) == (700, None)


def test_a_white_area_from_before_the_acid_does_not_count():
    report = by_width(via_score=0.9).combine([drawing()], acetic=True, before=drawing((700, 480)))
    assert (report.headline, report.shots) == ("negative", None)


def test_a_growth_in_a_stained_shot_is_not_lost_behind_a_negative():
    screener = by_width(suspicious_score=0.9, stain_probabilities=[0, 1, 0])
    report = screener.combine([drawing(), drawing((700, 480))], acetic=True)
    assert (report.headline, report.via.result) == ("indeterminate", "indeterminate")
    assert report.next_step.startswith("Look for a growth")
