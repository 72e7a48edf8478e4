"""Whatever the models say, a report agrees with itself."""

import json
import os
import random

from hypothesis import given, settings
from hypothesis import strategies as st

from cervix_models.base.stages import FINDINGS, SIGNS
from cervix_models.photos.reading import read_photo
from cervix_models.report.account import account_of
from cervix_models.report.text import summary
from cervix_models.screening.decisions import decide, read_view
from cervix_models.screening.shots import combine
from tests.support import CONFIGS, disc, drawing, masks, scripted_screener

PHOTO = read_photo(drawing())
USUAL = scripted_screener().measure(PHOTO)
ACID = st.sampled_from([True, True, False, None])


def codes(reasons):
    return {reason.code for reason in reasons}


def assert_agrees_with_itself(report):
    account, via = account_of(report), report.via
    shown = " ".join(summary(report).split())
    json.dumps(report.to_dict(), allow_nan=False)
    assert report.next_step and shown.count(report.next_step) == 1
    assert bool(account.limit) == (report.headline == "nothing_seen")
    if via is None:
        return
    findings, warnings = via.findings, codes([*report.reasons, *via.notes])

    assert not (findings.acetowhite == "absent" and (report.regions.lesion or findings.covers_over_75))
    assert not (findings.acetowhite == "absent" and via.reading in ("positive", "suspicious"))
    hidden = report.cervix_type.label == 3
    assert hidden == (findings.junction_visible is False) == ("zone_not_visible" in warnings)
    assert not ("not fully visible" in shown and "is fully visible" in shown)
    assert shown.count("Extent") <= 1
    if findings.cervix_covered is not None:
        assert findings.covers_over_75 == (findings.cervix_covered > 0.75)

    cancer = via.reading == "suspicious" or bool(warnings & {"possible_cancer", "stained_growth"})
    bars = {"cancer_suspected": cancer, "zone_hidden": hidden, "covers_over_75": findings.covers_over_75}
    assert codes(via.do_not_ablate) - {"view_hidden"} == {code for code, holds in bars.items() if holds}
    assert all(shown.count(bar.message) == 1 for bar in via.do_not_ablate)
    assert (via.ablation_checklist is not None) == (via.result == "positive" and not via.do_not_ablate)
    if cancer or (via.result == "positive" and via.do_not_ablate):
        assert "Do not ablate" in report.next_step
        assert report.headline not in ("negative", "nothing_seen")

    assert (via.result == "suspicious") == (via.reading == "suspicious")
    assert via.result in (via.reading, "indeterminate")
    if via.result == "negative":
        assert report.acetic is True and report.device.via_validated and not hidden
    if report.acetic is False and not cancer:
        assert report.headline in ("nothing_seen", "indeterminate", "needs_acid")
        assert report.next_step.startswith("Apply 3-5% acetic acid")


def shares(count):
    weights = st.lists(st.floats(0.001, 1), min_size=count, max_size=count)
    return weights.map(lambda values: [value / sum(values) for value in values])


def seldom(strategy, usually):
    return st.sampled_from([st.just(usually)] * 3 + [strategy]).flatmap(lambda chosen: chosen)


@st.composite
def outputs(draw):
    """Arbitrary numbers, and the settings of the models that gave them."""
    chance, drawn = st.floats(0, 1), masks()
    drawn[2] = disc(draw(st.floats(0.4, 0.6)), 0.5, draw(st.sampled_from([-1, 0.01, 0.1, 0.39, 0.41, 0.5])))
    drawn[0] *= draw(seldom(st.just(0), 1))
    numbers = USUAL | {
        "masks": drawn,
        "via_score": draw(chance),
        "suspicious_score": draw(seldom(chance, 0)),
        "type_probabilities": draw(shares(3)),
        "stain_probabilities": draw(seldom(st.sampled_from([[0.01, 0.99, 0], [0.2, 0.8, 0]]), [1, 0, 0])),
        "blur_probability": draw(seldom(chance, 0)),
        "camera_distances": draw(seldom(st.just([1.5, 0.5]), [0.7, 1.8])),
        **{name: draw(shares(len(values))) for name, values in FINDINGS.items()},
        **{f"{sign}_probability": draw(seldom(chance, 0)) for sign in SIGNS},
    }
    trusted = draw(seldom(st.sets(st.sampled_from(list(FINDINGS))), set(FINDINGS)))
    gate = CONFIGS["encoder"] | {"thresholds": CONFIGS["encoder"]["thresholds"] | {"hidden": 0.5, "no_acid": 0.5}}
    return numbers, CONFIGS | {"via": CONFIGS["via"] | {"trusted_findings": trusted}, "encoder": gate}


@settings(max_examples=300, derandomize=True, deadline=None)
@given(outputs(), ACID)
def test_one_photograph(output, acetic):
    report = decide(PHOTO, *output, acetic)
    assert_agrees_with_itself(report)
    if report.via:
        assert report.via.reading == read_view(*output)
        assert (report.via.result == "negative") == (report.via.reading == "negative" and not report.reasons)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(outputs(), min_size=1, max_size=3), st.lists(outputs(), max_size=1), ACID)
def test_several_shots_keep_every_warning(after, before, acetic):
    shots = [decide(PHOTO, *output, acetic) for output in after]
    earlier = [decide(PHOTO, *output, False) for output in before]
    report = combine(shots, earlier)
    assert_agrees_with_itself(report)
    assert (report.headline == "suspicious") == any(shot.headline == "suspicious" for shot in shots + earlier)
    for shot in (shot for shot in shots if shot.via):
        assert codes(shot.reasons) <= codes(report.reasons)
        assert codes(shot.via.notes) <= codes(report.via.notes)
        assert codes(shot.via.do_not_ablate) <= codes(report.via.do_not_ablate)


def test_real_photographs(data, screener):
    """A sample. CERVIX_EVERY_PHOTOGRAPH=1 takes them all."""
    paths = sorted(path for folder in ("cervix", "annocerv", "originals") for path in (data / folder).rglob("*.jpg"))
    if not os.getenv("CERVIX_EVERY_PHOTOGRAPH"):
        paths = random.Random(0).sample(paths, 40)
    read = 0
    for report in screener.stream(paths, acetic=True):
        assert_agrees_with_itself(report)
        read += report.via is not None
    assert read > len(paths) / 10
