"""Every sentence that a decision can put in a report."""

from cervix_models.report.types import Reading, Reason

REFERRAL = "A growth, an ulcer or bleeding on touch needs referral, whatever this tool says."

_REASONS = {
    "not_cervix": (
        "No cervix was recognised in this picture. "
        "Photograph the cervix through the speculum, well lit and filling most of the frame."
    ),
    "several_cervices": "This picture holds more than one photograph. Crop it to one cervix, or send the original.",
    "wrong_colours": (
        "The colours are wrong: red and blue look swapped, as in an OpenCV array. "
        "Use the camera's own file, or convert it to RGB."
    ),
    "too_small": "The cervix covers too few pixels. Move closer or zoom in, or use the original file, not a thumbnail.",
    "too_dark": "The cervix is too dark. Aim the light straight down the speculum and photograph again.",
    "overexposed": "The cervix is washed out by light. Dim the lamp or lower the exposure and photograph again.",
    "glare": "Glare hides too much of the cervix. Swab away fluid, tilt the light a little and photograph again.",
    "blurry": "The cervix is out of focus. Steady the camera and tap the cervix to focus, then photograph again.",
    "refer_if_suspicious": REFERRAL,
    "not_a_via_view": (
        "VIA cannot be read through iodine or a green filter. "
        "Use a white-light photograph taken one minute after acetic acid."
    ),
    "stained_growth": (
        "Part of this view resembles a cancer, though VIA cannot be read through iodine or a filter. "
        "Look for a growth or an ulcer, and refer if you see one."
    ),
    "hidden_by_blood": "The view is partly hidden by blood. Swab gently, look for its source, and photograph again.",
    "hidden_by_mucus": "The view is partly hidden by mucus. Swab it away, apply the acid again and photograph again.",
    "hidden_by_wall": (
        "The vaginal wall or the speculum hides part of the cervix. "
        "Move or open the speculum until you see the os and all round it, then photograph again."
    ),
    "stain_doubtful": (
        "This may be an iodine or green-filter view, in which VIA cannot be read. "
        "If so, use a white-light photograph taken one minute after acetic acid."
    ),
    "acid_not_seen": (
        "The photograph looks as if it was taken before the acid. "
        "Apply 3-5% acetic acid, wait one minute and photograph again."
    ),
    "acid_not_confirmed": (
        "Acetic acid was not confirmed. Apply 3-5% acetic acid, wait one minute and photograph again, "
        "or say so if that was done."
    ),
    "zone_not_visible": (
        "The transformation zone may not be fully visible, so disease in the canal cannot be excluded. "
        "Look for the whole junction; if it stays hidden, offer an HPV test or refer."
    ),
    "camera_not_validated": (
        "VIA readings have not been validated for this camera. Rely on your own reading, or ask a colleague."
    ),
    "shots_disagree": "The photographs gave different readings. Look at each one, and rely on your own examination.",
    "possible_cancer": "The reading is unclear, but part of it resembles a cancer. Look for a growth or an ulcer.",
    "outline_but_negative": (
        "A white area is outlined, although the score is low. White outside the transformation zone does not "
        "count in VIA: check whether it touches the junction."
    ),
    "acetowhite_but_negative": "Dense acetowhite was found, although the score is low. Look again yourself.",
    "abnormal_without_outline": "The reading is abnormal, but no lesion could be outlined. Examine the whole cervix.",
    "abnormal_without_acetowhite": (
        "The reading is abnormal, but no acetowhite was found. Look for another cause, such as a growth or bleeding."
    ),
    "outline_without_acetowhite": "An area is outlined, but no acetowhite was found. It may be mucus or glare.",
}

NEXT_STEP: dict[Reading, str] = {
    "negative": f"Nothing abnormal seen. If your own examination agrees, continue routine screening. {REFERRAL}",
    "indeterminate": (
        "No clear reading. Apply acetic acid again and look after one minute; "
        f"if doubt remains, ask a colleague or refer. {REFERRAL}"
    ),
    "positive": (
        "Reads as VIA-positive. Confirm by your own examination, then assess for treatment or refer, "
        f"as your programme directs. {REFERRAL}"
    ),
    "suspicious": "Reads as suspicious of cancer. Refer urgently for biopsy, and do not ablate.",
}

ABLATION_CHECKLIST = [
    "Nothing suggests cancer",
    "The whole transformation zone and the whole lesion are visible",
    "The lesion covers less than 75% of the ectocervix",
    "The lesion does not extend into the canal",
    "No glandular disease is suspected",
    "She is not pregnant",
    "The probe reaches the whole lesion",
]


def reason(code: str) -> Reason:
    return Reason(code, _REASONS[code])


def after(lead: str, cause: Reason) -> str:
    """A reason's message as the rest of a sentence."""
    first, rest = cause.message.split(" ", 1)
    return f"{lead} {first if first.isupper() and len(first) > 1 else first.lower()} {rest}"
