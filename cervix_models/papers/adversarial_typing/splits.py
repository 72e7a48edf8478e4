"""Which rows train a model, stop it and score it. Only the patient split ever holds an official test row."""

from dataclasses import dataclass

import pandas as pd
from sklearn.model_selection import GroupKFold

from cervix_models.base.errors import CervixError
from cervix_models.data.sources import is_main, is_repeat
from cervix_models.papers.adversarial_typing.network import TYPES
from cervix_models.papers.contract import Study

HELD_OUT = 0.2  # of a random split, as in one of the paper's five folds
STOPPING = 0.1


@dataclass(frozen=True)
class Split:
    name: str
    train: pd.DataFrame
    validation: pd.DataFrame
    held_out: pd.DataFrame

    def __post_init__(self) -> None:
        needs = {
            "training rows of each cervix_type, 1, 2 and 3": self.train.label.nunique() == TYPES,
            "validation rows with a cervix_type": not self.validation.empty,
            "held-out rows with a cervix_type": not self.held_out.empty,
        }
        if missing := [what for what, present in needs.items() if not present]:
            raise CervixError(
                f"The {self.name} split lacks {'; '.join(missing)}. Label more photographs in the sheet. "
                "With few, also pass --folds 0 and --no-random-split."
            )


def typed_rows(study: Study) -> pd.DataFrame:
    """Numbered from 0. `scored` marks the main shots, or in data that has none all but the repeat shots."""
    rows = pd.concat([study.bench.rows, study.test_rows])
    rows = rows[rows.cervix_type.notna()].reset_index(drop=True)
    main, repeat = is_main(rows), is_repeat(rows)
    return rows.assign(label=rows.cervix_type.astype(int) - 1, repeat=repeat, scored=main if main.any() else ~repeat)


def patient_split(rows: pd.DataFrame) -> Split:
    validation = rows[(rows.split == "validation") & ~rows.repeat]
    return Split("patient", rows[rows.split == "train"], validation, rows[(rows.split == "test") & rows.scored])


def random_split(rows: pd.DataFrame, seed: int) -> Split:
    """The training and validation rows, dealt out by photograph, so that one woman's shots fall on both sides."""
    pool = rows[rows.split != "test"].sample(frac=1, random_state=seed)
    held, stopping = round(HELD_OUT * len(pool)), round((HELD_OUT + STOPPING) * len(pool))
    validation = pool.iloc[held:stopping]
    return Split("random", pool.iloc[stopping:], validation[~validation.repeat], pool.iloc[:held])


def patient_folds(official: Split, count: int, seed: int) -> list[Split]:
    """Of the training rows. The official validation rows stop each run, so no fold picks its own best epoch."""
    rows = official.train
    if not count:
        return []
    if count > rows.patient.nunique():
        raise CervixError(f"--folds {count} is more than the {rows.patient.nunique()} training patients. Lower it.")
    folds = GroupKFold(count, shuffle=True, random_state=seed).split(rows, groups=pd.factorize(rows.patient)[0])
    return [
        Split(f"fold-{number}", rows.iloc[train], official.validation, rows.iloc[held].query("scored"))
        for number, (train, held) in enumerate(folds, 1)
    ]
