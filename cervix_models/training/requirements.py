"""What each stage needs of the data, checked before any time is spent on training."""

from collections.abc import Sequence

from cervix_models.base.errors import CervixError
from cervix_models.base.stages import BEHIND_VALIDATION
from cervix_models.data.rows import cervix_folder
from cervix_models.data.sources import is_repeat
from cervix_models.data.targets import via_class
from cervix_models.sheets import ignored_headings
from cervix_models.training.workbench import Workbench


def check_requirements(command: str, parts: Sequence[str], bench: Workbench) -> None:
    train, validation = bench.rows[bench.rows.split == "train"], bench.validation
    full_size = train[~is_repeat(train)]
    needs = {
        "detector": {"training rows with cervix_x0, cervix_y0, cervix_x1 and cervix_y1": train.cervix_x0.notna().any()},
        "cervix_type": {
            "training rows with a cervix_type": full_size.cervix_type.notna().any(),
            "validation rows with a cervix_type": validation.cervix_type.notna().any(),
        },
        "via": {
            f"negative, positive and suspicious acetic views among the {name} rows": {0, 1, 2} <= set(via_class(rows))
            for name, rows in (("training", train), ("validation", validation))
        },
        "segmenter": {
            "acetic training rows with a lesion_mask": train.lesion_mask[via_class(train) >= 0].notna().any()
        },
        "gate": {
            "pictures of other things in not_cervix/": (bench.others.split == "train").any(),
            "training rows whose stage is iodine, green, and neither": {"iodine", "green"} < set(train.stage.dropna()),
        },
    }
    for part in BEHIND_VALIDATION:  # the cameras are fitted again after each
        needs.setdefault(part, {})["at least 20 training photographs"] = len(full_size) >= 20
    missing = [what for part in parts for what, present in needs.get(part, {}).items() if not present]
    if validation.empty:
        missing.insert(0, "validation rows")
    if missing:
        lacking, ignored = "; ".join(dict.fromkeys(missing)), ignored_headings(cervix_folder(bench.data))
        raise CervixError(f"`cervix {command}` needs what {bench.data} lacks: {lacking}.{ignored}")
