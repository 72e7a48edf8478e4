"""Train the type head, and calibrate it out of fold."""

from typing import Any

import numpy as np
import pandas as pd

from cervix_models.data.sources import is_repeat, is_stained
from cervix_models.data.targets import woman_via
from cervix_models.metrics.calibration import fit_temperature, woman_weights
from cervix_models.networks.heads import Calibration, TypeHead
from cervix_models.networks.losses import class_loss
from cervix_models.training.committees import fit_committee, out_of_fold, shares
from cervix_models.training.loop import Run
from cervix_models.training.views import copies
from cervix_models.training.workbench import Workbench

REPEATS = 0.4  # their share of training, where full-size photographs have 1


def train_type(bench: Workbench, head: TypeHead, run: Run) -> dict[str, Any]:
    typed = bench.rows[bench.rows.cervix_type.notna()].assign(code=lambda rows: rows.cervix_type - 1)
    full_size = typed[~is_repeat(typed)]
    white_light = full_size[~is_stained(full_size) | (woman_via(full_size) < 0)]
    # Green-filter repeats are the ones that an inferred `patient` misses, so they would leak.
    repeats = typed[is_repeat(typed) & (typed.usable != "no") & ~typed.greenish.astype(bool)]
    lessons = pd.concat(
        [
            copies(white_light, shares(white_light), plain=1, restyled=1, turned=1),
            copies(repeats, shares(repeats, REPEATS), plain=1),
        ]
    )
    pool: Any = head.pool
    fit_committee(pool, bench.views, lessons, ["code"], lambda logits, code: class_loss(logits, code[:, 0].long()), run)
    head.calibration = Calibration(3)
    logits = np.log(out_of_fold(head, bench.views, copies(full_size, plain=1))["type_probabilities"])
    head.calibration.slope.fill_(
        fit_temperature(logits, full_size.code.to_numpy(int), woman_weights(full_size.patient))
    )
    return {}
