"""The masks that the authors of eunsoe/VIA_CervicalCancer drew on IARC's VIA photographs and Jhpiego's cards."""

import re

from cervix_models.preparing import jhpiego
from cervix_models.preparing.downloads import Downloads, Findings

MASK = r"Dataset\d+_(cervix|lesion|scj)/labelsT[rs]/(?:Case-(\d+)_([A-Z]+\d*)|via_img_(\d+))\.png"


def find(downloads: Downloads, findings: Findings) -> None:
    unfitting = set()
    for path, match in downloads.matching(MASK):
        name = jhpiego.name_of(match[4]) if match[4] else f"cervix/iarc_via/via{match[2]}_{match[3]}.jpg"
        if not (original := findings.originals.get(name)):
            continue
        if match[4] and not re.fullmatch(jhpiego.MASKED, original.path.name.lower()):
            unfitting.add(name)
        else:
            original.masks.setdefault(match[1].lower(), path)
    if unfitting:
        findings.lacks.append(
            f"The masks of {len(unfitting)} Jhpiego cards, which fit only eunsoe's own crops. Add its imagesTr folders."
        )
    elif not any("lesion" in each.masks for each in findings.originals.values()):
        findings.lacks.append(
            "Masks, which `cervix release` and the benchmark's lesion task need. Add JHPIEGO/data of "
            "github.com/eunsoe/VIA_CervicalCancer, beside IARC's VIA bank."
        )
