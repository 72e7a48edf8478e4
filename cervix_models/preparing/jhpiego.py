"""Jhpiego's flash cards. Their answers are printed on an index card, so the user types them into a sheet."""

import re
from pathlib import Path

from cervix_models.preparing.downloads import Downloads, Findings, Original
from cervix_models.sheets.cells import read_table
from cervix_models.sheets.columns import NOT_LABELLED, PARSERS
from cervix_models.sheets.rows import find_columns

FOLDER, SHEET, SIDE = "cervix/jhpiego/", "jhpiego_labels.csv", 640
# A mask has the first of these names without its _0000.
MASKED, OWN_CROP = r"via_img_(\d+)_0000\.png", r"card[ _-]?(\d+)\.(?:jpe?g|png|tiff?)"


def name_of(card: str) -> str:
    return f"{FOLDER}jh{int(card):03}.jpg"


def find(downloads: Downloads, findings: Findings) -> None:
    # Two crops of one card differ, so the first is taken: eunsoe's, on which the masks were drawn.
    for path, match in (*downloads.matching(MASKED), *downloads.matching(OWN_CROP)):
        if name_of(match[1]) not in findings.originals:
            findings.add(name_of(match[1]), Original(path, SIDE, labels={"stage": "acetic"}))
    if not (cards := findings.of(FOLDER)):
        return
    readings: dict[str, tuple[str, Path]] = {}
    for sheet, _ in downloads.matching(r"jhpiego[ _-]labels[^/]*\.(?:csv|xlsx)"):
        _add_readings(sheet, readings)
    for name in cards.keys() & readings.keys():
        cards[name].labels["via"] = readings[name][0]
    if unread := sum("via" not in card.labels for card in cards.values()):
        findings.lacks.append(
            f"The VIA readings of {unread} Jhpiego cards. Copy them from the set's index card into {SHEET}, which is "
            "in the data folder, put that sheet among the downloads, and run this again with a new --out."
        )


def _add_readings(sheet: Path, readings: dict[str, tuple[str, Path]]) -> None:
    table = read_table(sheet)
    columns = find_columns(table, ("file_name", "via"))
    if "via" not in columns:
        raise table.error(table.header_row, len(table.header), "there is no via column. Add it beside file_name.")
    for number, cells in table.rows.items():
        file, said = ((cells + [""] * len(table.header))[columns[name]] for name in ("file_name", "via"))
        if said.lower() in NOT_LABELLED:
            continue
        if not (card := re.search(r"(?:card|jh|via_img)\D{0,5}(\d+)[^/\\]*$|^\D*(\d+)(?:\.0)?\D*$", file.lower())):
            raise table.error(number, columns["file_name"], "Write the card's number, as in card_65.")
        try:
            reading = PARSERS["via"](said)
        except ValueError as error:
            raise table.error(number, columns["via"], f"{said!r} is not a reading. {error}.") from None
        earlier, source = readings.setdefault(name_of(card[1] or card[2]), (reading, sheet))
        if earlier != reading:
            where = "above" if source == sheet else f"in {source}"
            raise table.error(number, columns["via"], f"{file} has another reading {where}. Keep one.")
