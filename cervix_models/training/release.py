"""The training half of `cervix release`: the models, and copies of them that each go without one source."""

from pathlib import Path

from cervix_models.data.targets import via_class
from cervix_models.training.detector import recalibrate_detector
from cervix_models.training.recipes import PARTS, checkpoints_of, start_from, train_parts
from cervix_models.training.requirements import check_requirements
from cervix_models.training.workbench import Workbench


def train_release(
    data: Path, out: Path, models: Path, scratch: Path, steps: int | None, seed: int, keep_detector: bool
) -> list[Path]:
    """Train into `models`, which is to replace `out`. Returns the left-out folders, which lie in `scratch`."""
    start_from(out, models)
    bench, parts = Workbench(models, data, seed), PARTS["encoder" if keep_detector else "all"]
    check_requirements("release", parts, bench)
    if keep_detector:
        recalibrate_detector(bench)
    train_parts(bench, parts, steps, checkpoints_of(out), afresh=True)
    read = bench.rows[via_class(bench.rows) >= 0]
    sources = [name for name in read.source.unique() if via_class(read[read.source != name]).nunique() == 3]
    folders = [scratch / str(index) for index in range(len(sources))]
    for name, folder in zip(sources, folders, strict=True):
        start_from(models, folder)
        train_parts(bench.without(name, folder), ("via",), steps, checkpoints_of(out), afresh=True)
    return folders
