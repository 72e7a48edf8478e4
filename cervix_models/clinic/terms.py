"""The words that are stored, with the words that people read."""

ROLES = ("examiner", "verifier", "supervisor")

STAGES = {"before": "Before acetic acid", "after": "After acetic acid"}
YES_NO = {"yes": "Yes", "no": "No"}
TEST_RESULTS = {"negative": "Negative", "positive": "Positive", "unknown": "Unknown"}
PREGNANCY = YES_NO | {"unknown": "Unsure"}
EARLIER_TREATMENTS = {
    "none": "None",
    "ablation": "Ablation",
    "excision": "Excision",
    "other": "Other",
    "unknown": "Unknown",
}
SYMPTOMS = {
    "bleeding_after_sex": "Bleeding after sex",
    "other_bleeding": "Bleeding between periods or after menopause",
    "discharge": "Unusual discharge",
    "pelvic_pain": "Pelvic pain",
    "other": "Other",
}

# From the mildest to the gravest: an inadequate exam has not cleared anyone.
READINGS = {
    "negative": "Negative",
    "inadequate": "Inadequate",
    "positive": "Positive",
    "suspicious": "Suspicious of cancer",
}
ACTIONS = {
    "routine": "Routine screening",
    "ablation": "Treated by ablation",
    "excision": "Treated by excision",
    "return": "Asked to come back",
    "referral": "Referred",
    "urgent_referral": "Referred urgently",
    "declined": "Declined further care",
}
TREATMENTS = ("ablation", "excision")
OUTCOMES = {
    "treated": "Treated",
    "no_disease": "Examined again, no disease found",
    "cancer_care": "In cancer care",
    "declined": "Declined further care",
    "lost": "Lost to follow-up",
    "died": "Died",
}

CANNOT_ASSESS = {"cannot_assess": "Cannot assess"}
VERIFIER_QUESTIONS = {
    "cancer": ("Is there any suspicion of cancer?", YES_NO | CANNOT_ASSESS),
    "junction": ("Is the squamocolumnar junction fully visible?", YES_NO | CANNOT_ASSESS),
    "via": (
        "Is the VIA result negative or positive?",
        {"negative": "Negative", "positive": "Positive"} | CANNOT_ASSESS,
    ),
}
