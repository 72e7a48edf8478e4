"""What a method's package holds, and what passes between it and the code that all five share.

| Module          | Holds                                                                                           |
|-----------------|-------------------------------------------------------------------------------------------------|
| `settings.py`   | `Settings`, a frozen dataclass of `option`s. Its defaults are the paper's. No heavy imports.    |
| `experiment.py` | `run(study, settings) -> Outcome`, which trains and scores everything that the paper reports.   |
| `network.py`    | `build(config) -> nn.Module`, untrained and offline, if the model is a torch module. It maps    |
|                 | `prepare`'s arrays, by name, to a dict of tensors.                                              |
| `stage.py`      | `prepare(photo, box, config) -> arrays`, a batch of one of fixed shape, and                     |
|                 | `interpret(outputs, photo, box, config) -> Numbers`, as `runtime.contract` lists. No torch.     |
| `card.md`       | The method, its departures from the paper and its limits, for the model card. No measurements.  |

A segmenter's `thresholds` name only the masks that it draws; the other planes of `masks` are ignored. Masks cover the
box widened by the method's `crop_margin`, and maps the default encoder's `crop_region`.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from cervix_models.base.errors import CervixError

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from torch import nn

    from cervix_models.training.workbench import Workbench

Value = TypeVar("Value")
Table = list[dict[str, Any]]  # rows of plain text and numbers, under the same headings


def option(default: Value, meaning: str) -> Value:
    """A setting that the command line offers, as `--its-name`."""
    return field(default=default, metadata={"help": meaning})


def require(rules: Mapping[str, bool]) -> None:
    """Refuse settings by naming every rule that does not hold."""
    if broken := [rule for rule, holds in rules.items() if not holds]:
        raise CervixError(f"{'; '.join(broken)}.")


@contextmanager
def downloading(weights: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CervixError(f"{weights} downloads from huggingface.co, which could not be reached.") from error


@dataclass(frozen=True)
class Study:
    bench: "Workbench"  # on the bundled models: training and validation rows, and the default detector's boxes
    test_rows: Any  # a DataFrame like `bench.rows`, only for scoring what is finished
    checkpoints: Path  # belongs to these labels and settings, so whatever is in it may be resumed

    @property
    def seed(self) -> int:
        return self.bench.seed


@dataclass(frozen=True)
class Outcome:
    model: "nn.Module | bytes"  # what `network.build(config)` builds, or else an ONNX graph
    config: Mapping[str, Any]  # with `image_size`, `crop_margin` and the stage's `settings` in `STAGES`
    tables: Mapping[str, Table]  # by title
    plots: Mapping[str, "Figure"]  # by file stem; none may show a photograph
