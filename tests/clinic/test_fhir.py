"""FHIR for a single report. fhir.resources has R4B, which left these resources as they are in R4."""

import json

import pytest
from fhir.resources.R4B.bundle import Bundle

from cervix_models.report.fhir import to_fhir
from tests.support import drawing, scripted_screener


@pytest.mark.parametrize(
    ("numbers", "acetic", "code"),
    [
        ({}, True, "HIV.D.DE669"),
        ({"via_score": 0.9}, True, "HIV.D.DE670"),
        ({"via_score": 0.9, "suspicious_score": 0.9}, True, "HIV.D.DE671"),
        ({"via_score": 0.45}, True, "HIV.D.DE672"),
        ({}, None, "HIV.D.DE672"),
        ({"blur_probability": 0.9}, True, "HIV.D.DE672"),
        ({"cervix_probability": 0.0}, True, "HIV.D.DE672"),
    ],
)
def test_a_report_is_valid_preliminary_and_negative_only_when_its_result_is(numbers, acetic, code):
    report = scripted_screener(**numbers)(drawing(), acetic=acetic)
    first, second = Bundle.model_validate_json(json.dumps(to_fhir(report))).entry
    summary, observation = first.resource, second.resource
    assert summary.status == observation.status == "preliminary"
    assert summary.result[0].reference == second.fullUrl
    assert report.notice in summary.conclusion
    coding = observation.valueCodeableConcept.coding[0]
    assert (coding.code, coding.version, bool(coding.display)) == (code, "0.4.4", True)
    assert ("via", "scripted") in [(part.type.text, part.value) for part in observation.contained[0].version]
