"""A data folder's share of the benchmark's rows."""

from pathlib import Path

import pandas as pd

from cervix_models.base.errors import CervixError
from cervix_models.data.open_split import open_split
from cervix_models.data.rows import cervix_folder, cervix_rows, outside_rows
from cervix_models.data.sources import is_repeat


def benchmark_rows(data: Path) -> pd.DataFrame:
    """Of every split, by file name from `data`, without the repeat shots. Other photographs are passed over."""
    sites = [site.assign(file_name=site.source + "/" + site.file_name) for site in outside_rows(data)]
    none = CervixError(
        f"{data} holds none of the benchmark's test photographs. Make a folder with `cervix data prepare`, "
        "or score your own photographs with `cervix evaluate`."
    )
    if cervix_folder(data).name == "cervix":
        sites.append(cervix_rows(data).assign(file_name=lambda rows: "cervix/" + rows.file_name))
    if not sites:
        raise none
    rows, split = pd.concat(sites).set_index("file_name", drop=False).rename_axis(None), open_split()
    rows = rows[rows.index.isin(split.index) & ~is_repeat(rows)].sort_index()
    if not (rows.split == "test").any():
        raise none
    if len(moved := rows.index[rows.split != split.split[rows.index]]):
        raise CervixError(
            f"{len(moved)} photographs of {data} are not in the benchmark's split, such as {moved[0]}, which belongs "
            f"in {split.split[moved[0]]}. Make the folder again with `cervix data prepare`."
        )
    return rows.assign(patient=split.patient)


def scored_names() -> pd.Index:
    """The benchmark's test photographs, whether or not a folder holds them."""
    split = open_split()
    return split.index[(split.split == "test") & ~split.index.str.contains("/additional_")]
