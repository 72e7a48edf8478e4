"""Every sentence that a decision can put in a report."""

from cervix_models.base.languages import N_, _
from cervix_models.report.types import CANCER_SUSPECTED, REFERRAL, Reason

# Without a reading, the first reason is the next step, so these say what to do.
_REFUSALS = {
    "not_cervix": N_(
        "No cervix was recognised in this picture. "
        "Photograph the cervix through the speculum, well lit and filling most of the frame."
    ),
    "several_cervices": N_("This picture holds more than one photograph. Crop it to one cervix, or send the original."),
    "wrong_colours": N_(
        "The colours are wrong: red and blue look swapped, as in an OpenCV array. "
        "Use the camera's own file, or convert it to RGB."
    ),
    "too_small": N_(
        "The cervix covers too few pixels. Move closer or zoom in, or use the original file, not a thumbnail."
    ),
    "too_dark": N_("The cervix is too dark. Aim the light straight down the speculum and photograph again."),
    "overexposed": N_("The cervix is washed out by light. Dim the lamp or lower the exposure and photograph again."),
    "glare": N_("Glare hides too much of the cervix. Swab away fluid, tilt the light a little and photograph again."),
    "blurry": N_("The cervix is out of focus. Steady the camera and tap the cervix to focus, then photograph again."),
    "not_a_via_view": N_(
        "VIA cannot be read through iodine or a green filter. "
        "Use a white-light photograph taken one minute after acetic acid."
    ),
    "stained_growth": N_("Part of a view with iodine or a filter resembles a cancer."),
    "refer_if_suspicious": REFERRAL,
}

APPLY_ACID = N_("Apply 3-5% acetic acid, wait one minute and photograph again.")

# What keeps a reading from being negative, most pressing first: the cause, and the step that it calls for.
LIMITS = {
    "hidden_by_blood": (
        N_("The view is partly hidden by blood."),
        N_("Swab gently, look for its source, and photograph again."),
    ),
    "hidden_by_mucus": (
        N_("The view is partly hidden by mucus."),
        N_("Swab it away, apply the acid again and photograph again."),
    ),
    "hidden_by_wall": (
        N_("The vaginal wall or the speculum hides part of the cervix."),
        N_("Move or open the speculum until you see the os and all round it, then photograph again."),
    ),
    "stain_doubtful": (
        N_("This may be an iodine or green-filter view, in which VIA cannot be read."),
        N_("If so, use a white-light photograph taken one minute after acetic acid."),
    ),
    "acid_not_confirmed": (
        N_("Acetic acid was not confirmed."),
        N_("Confirm that acid was applied, or apply it, wait one minute and photograph again."),
    ),
    "acid_not_seen": (N_("The photograph looks as if it was taken before the acid."), APPLY_ACID),
    "zone_not_visible": (
        N_("The transformation zone is not fully visible."),
        N_("Look for the whole junction. If it stays hidden, offer an HPV test or refer."),
    ),
    "camera_not_validated": (
        N_("This camera has not been validated for VIA."),
        N_("Rely on your own reading, or ask a colleague."),
    ),
}

_NOTES = {
    "shots_disagree": N_("The photographs gave different readings."),
    "cancer_before_acid": N_("The sign of cancer is in the photograph from before the acid."),
    "possible_cancer": N_("Part of the cervix resembles a cancer."),
    "outline_but_negative": N_(
        "A white area is outlined, although the score is low. In VIA it counts only if it touches the junction."
    ),
    "acetowhite_but_negative": N_("A dense white area was seen, although the score is low."),
    "abnormal_without_outline": N_("The reading is abnormal, but no lesion could be outlined."),
    "abnormal_without_acetowhite": N_("The reading may come from a growth or bleeding, not from a white area."),
    "outline_without_acetowhite": N_("The outlined area may be mucus or glare."),
    "larger_than_outline": N_("The lesion may be larger than its outline."),
}

_BARS_TO_ABLATION = {
    CANCER_SUSPECTED: N_("Do not ablate: this may be cancer."),
    "zone_hidden": N_("Do not ablate: the transformation zone is not fully visible."),
    "view_hidden": N_("Do not ablate: part of the cervix is hidden."),
    "covers_over_75": N_("Do not ablate: the white area covers over 75% of the cervix."),
}

_REASONS = _REFUSALS | {code: cause for code, (cause, step) in LIMITS.items()} | _NOTES | _BARS_TO_ABLATION

NEXT_STEP = {
    "negative": N_("If your own examination agrees, continue routine screening."),
    "indeterminate": N_("Apply acetic acid and look again after one minute. If in doubt, ask a colleague or refer."),
    "possible_cancer": N_("Look for a growth or an ulcer, and refer if you see one."),
    "positive": N_("Confirm by your own examination, then assess for treatment or refer."),
    "positive_but_barred": N_("Confirm by your own examination, then refer."),
    "suspicious": N_("Refer urgently for biopsy."),
}

ABLATION_CHECKLIST = [
    N_("Nothing suggests cancer"),
    N_("The whole transformation zone and the whole lesion are visible"),
    N_("The lesion covers less than 75% of the ectocervix"),
    N_("The lesion does not extend into the canal"),
    N_("No glandular disease is suspected"),
    N_("She is not pregnant"),
    N_("The probe reaches the whole lesion"),
]


def reason(code: str) -> Reason:
    return Reason(code, _(_REASONS[code]))
