"""The one table of known sources, and what the `subset` column means. Any other source is taken as it is named."""

from dataclasses import dataclass

import pandas as pd

from cervix_models.base.stages import STAINS


@dataclass(frozen=True)
class Source:
    title: str  # in tables
    device: str  # the same for sources that share cameras
    camera: str  # in reports
    credit: str
    outside: bool = False  # never trained on, so that there are figures for an unseen site; it has a folder of its own


SOURCES = {
    "mobileodt": Source(
        "MobileODT",
        "mobileodt",
        "Phone colposcope (MobileODT)",
        "Intel & MobileODT Cervical Cancer Screening (Kaggle, 2017); boxes and usability tags by vfdev-5",
    ),
    "iarc_via": Source(
        "IARC VIA",
        "iarc",
        "Colposcope (IARC)",
        "IARC Cervical Cancer Image Bank, VIA part; masks by eunsoe/VIA_CervicalCancer (marked CC BY-SA 4.0)",
    ),
    "iarc_colposcopy": Source(
        "IARC colposcopy", "iarc", "Colposcope (IARC)", "IARC Cervical Cancer Image Bank, colposcopy part"
    ),
    "jhpiego": Source(
        "Jhpiego",
        "jhpiego",
        "Scanned print (Jhpiego)",
        "Jhpiego VIA flash cards, with model-transcribed labels; masks as for IARC's VIA part",
    ),
    "annocerv": Source("AnnoCerv", "annocerv", "Colposcope (AnnoCerv)", "AnnoCerv (CC BY 4.0)", outside=True),
}
OUTSIDE_SITES = [name for name, source in SOURCES.items() if source.outside]


def described(rows: pd.DataFrame, fact: str) -> pd.Series:
    """A field of `Source` for each row. A source that is not in the table keeps its name."""
    return rows.source.astype(object).replace({name: getattr(source, fact) for name, source in SOURCES.items()})


def one_source_per_device(rows: pd.DataFrame) -> pd.DataFrame:
    """Where two sources share cameras, the source says nothing about which cluster is right: the first one stays."""
    present = {name: source.device for name, source in SOURCES.items() if (rows.source == name).any()}
    devices = pd.Series(present, dtype=object)
    return rows[~rows.source.isin(devices.index[devices.duplicated()])]


def is_repeat(rows: pd.DataFrame) -> pd.Series:
    """Further shots of a woman, which are stored too small to stand for what users send."""
    return rows.subset.isin(["additional"])


def is_main(rows: pd.DataFrame) -> pd.Series:
    """The one shot of each woman that her source chose, where it chose any."""
    return rows.subset.isin(["main"])


def is_stained(rows: pd.DataFrame) -> pd.Series:
    return rows.stage.isin(STAINS[1:])


def screening_views(seen: pd.DataFrame) -> pd.DataFrame:
    """What users would send: full-size photographs that no sheet marks as taken before the acid or under a stain.

    A source's main shots all count.
    """
    return seen[is_main(seen) | (seen.subset.isna() & (seen.stage.isna() | (seen.stage == "acetic")))]
