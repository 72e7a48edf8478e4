import shutil

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook
from PIL import Image

from cervix_models.cli import main
from cervix_models.data.open_split import TABLES, open_split
from cervix_models.sheets import read_labels
from tests import downloads as published
from tests.downloads import BIOPSIES, DIAGNOSES, VIEWS, chosen, put
from tests.support import drawing


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    root = tmp_path_factory.mktemp("prepare")
    published.download_all(root / "downloads")
    for index in range(3):
        put(root / f"mouths/{index}.png", drawing(seed=index))
    options = ["--out", str(root / "data"), "--not-cervix", str(root / "mouths")]
    assert main(["data", "prepare", str(root / "downloads"), *options]) == 0
    return root / "data"


def by_stem(folder):
    rows = read_labels(folder)
    return rows.set_axis(rows.file_name.str.extract(r"([^/]+)\.jpg")[0])


@pytest.fixture
def prepare(tmp_path, capsys):
    """Of what the test put into `tmp_path`. Gives the exit status, and all that was printed."""

    def run(out="data"):
        status = main(["data", "prepare", str(tmp_path), "--out", str(tmp_path / out)])
        return status, "".join(capsys.readouterr())

    return run


def test_the_tables_separate_women_and_hold_no_publishers_label():
    split, readings = open_split(), pd.read_csv(TABLES / "model_labels.csv")
    assert list(split) == ["patient", "split"] and split.index.is_unique
    assert split.groupby("patient").split.nunique().max() == 1
    assert "train" not in set(split.split[split.index.str.startswith("annocerv/")])
    assert readings.file_name.isin(split.index).all() and not {"via", "cervix_type", "impression"} & set(readings)


def test_the_tables_are_those_of_the_released_models_data(data):
    rows = pd.concat(
        pd.read_csv(data / name / "metadata.csv", low_memory=False).set_index("file_name").add_prefix(f"{name}/", 0)
        for name in ("annocerv", "cervix")
    )
    pd.testing.assert_frame_equal(rows[["patient", "split"]], open_split())
    pd.testing.assert_frame_equal(pd.read_csv(data / "model_labels.csv"), pd.read_csv(TABLES / "model_labels.csv"))


def test_every_photograph_gets_its_woman_its_split_and_its_size(whole):
    rows = pd.concat(read_labels(whole / name).assign(folder=name) for name in ("cervix", "annocerv"))
    stated = open_split().loc[rows.folder + "/" + rows.file_name]
    assert list(rows.patient) == list(stated.patient) and list(rows.split) == list(stated.split)
    sizes = rows.groupby(rows.source + rows.subset.fillna("")).path.agg(lambda paths: Image.open(paths.iloc[-1]).size)
    assert sizes.pop("jhpiego") in [(640, 530), (320, 265)]
    assert sizes.to_dict() == {
        "annocerv": (576, 384),
        "iarc_colposcopy": (640, 480),
        "iarc_via": (640, 480),
        "mobileodtadditional": (224, 299),
        "mobileodtmain": (360, 480),
    }
    assert len(rows) + len(pd.read_csv(whole / "lacking.csv")) == len(open_split())
    assert list(read_labels(whole / "not_cervix").kind) == ["mouths"] * 3


def test_the_labels_of_each_publisher(whole):
    rows = by_stem(whole / "cervix")
    phones = rows.loc[[*chosen("main_", 3), *chosen("additional_", 1)]]
    assert list(phones.cervix_type) == [1, 2, 3] * 4 and list(phones.stage[:2]) == ["iodine", "unstained"]
    assert phones.filter(regex="cervix_[xy]").drop_duplicates().to_numpy().tolist() == [[0.25, 0, 0.75, 0.75]]

    cases = rows.loc[chosen("/colpo", 2)].astype(object).replace(np.nan, None)
    assert list(cases.impression) == list(DIAGNOSES.values()) and list(cases.histology) == list(BIOPSIES.values())
    assert list(cases.stage[:4]) == list(VIEWS.values()) and list(cases.swede[:2]) == [None, 10]
    assert set(cases.cervix_type) == {3} and set(cases.scj_visible) == {"no"}

    via = rows.loc[chosen(r"via\d+_[A-Z]+1\.", 3)]
    assert list(via.via) == ["negative", "positive", "suspicious"] * 3 and set(via.stage) == {"acetic"}
    assert list(via.acetowhite[:2]) == ["absent", "dense"] and via.covers_over_75.iloc[1] == "no"
    assert list(via.lesion_mask.notna()) == [False, True, True] * 3  # an empty mask is none
    assert via.filter(regex="cervix_[xy]").iloc[0].tolist() == [0.25, 0.25, 0.75, 0.5]
    assert np.asarray(Image.open(via.lesion_mask.iloc[1]).convert("L")).mean() == 255 / 8

    assert list(rows.via[chosen("/jh0", 1)]) == ["negative", "positive", "suspicious"]
    outside = by_stem(whole / "annocerv").loc[chosen("annocerv/", 3)]
    assert list(outside.acetowhite_marked) == ["no", "yes"] * 3
    assert list(outside.swede) == [int(woman.removeprefix("annocerv")) % 11 for woman in outside.patient]


def test_training_finds_all_that_it_needs(whole):
    pytest.importorskip("torch")
    from cervix_models.data.rows import cervix_rows
    from cervix_models.training.recipes import PARTS
    from cervix_models.training.requirements import check_requirements
    from cervix_models.training.workbench import Workbench

    rows = cervix_rows(whole)
    # The drawings are too few and too alike to be cleaned, and every stain is wanted among the training rows.
    more = pd.concat([rows, *[rows.assign(split="train")] * 2], ignore_index=True)
    check_requirements("release", PARTS["all"], Workbench(whole, whole, cleaned=more))
    assert rows.model_p_abnormal[rows.subset == "main"].notna().any()


def test_says_what_it_found_and_lacks(tmp_path, prepare):
    published.iarc_via(tmp_path, 1)
    (tmp_path / "IARCImageBankVIA/Cases - Images.xlsx").unlink()
    first = min(tmp_path.glob("IARCImageBankVIA/*/*.jpg"))
    first.write_bytes(first.read_bytes()[:2000])
    (tmp_path / "train.7z").touch()
    status, said = prepare()
    assert status == 0 and ["IARC", "VIA", "2", "336", "0"] in map(str.split, said.splitlines())
    for words in ("7045 MobileODT", "333 IARC VIA", '"Cases - Images.xlsx"', first.name, "--not-cervix", "train.7z"):
        assert words in said
    reasons = pd.read_csv(tmp_path / "data/lacking.csv").reason
    assert reasons.str.contains("damaged").sum() == 1
    status, said = prepare()
    assert status == 2 and "not an empty folder" in said and len(read_labels(tmp_path / "data/cervix")) == 2


def test_a_word_that_no_rule_knows_is_not_guessed(tmp_path, prepare):
    published.iarc_via(tmp_path, 1)
    book = load_workbook(sheet := tmp_path / "IARCImageBankVIA/Cases Meta data.xlsx")
    book.active["G2"], book.active["B1"] = "Inconclusive", "Junction"
    book.save(sheet)
    said = prepare()[1]
    assert "says 'inconclusive'" in said and "known to give `scj_visible`" in said
    assert read_labels(tmp_path / "data/cervix").via.isna().sum() == 1


def test_the_first_additional_photographs_need_the_organisers_corrections(tmp_path, prepare):
    number = chosen("additional_", 1)[0].split("_")[1]
    put(tmp_path / f"additional/Type_2/{number}.jpg", drawing())
    assert "fixed_labels_v2.csv" in prepare()[1] and read_labels(tmp_path / "data/cervix").cervix_type.isna().all()
    put(tmp_path / "fixed_labels_v2.csv", f"filename,old_label,new_label\n{number}.jpg,Type_2,Type_1\n")
    prepare("again")
    assert list(read_labels(tmp_path / "again/cervix").cervix_type) == [1]


def test_the_flash_cards_answers_are_typed_into_the_sheet_that_it_writes(tmp_path, prepare):
    put(tmp_path / "card_1.jpg", drawing())
    put(tmp_path / "card_2.jpg", drawing((600, 900)))
    said = prepare()[1]
    assert "readings of 2 Jhpiego cards" in said and "Crop it" in said
    sheet = shutil.move(tmp_path / "data/jhpiego_labels.csv", tmp_path / "jhpiego_labels.csv")
    shutil.rmtree(tmp_path / "data")
    blank = sheet.read_text().rstrip()
    for typed, words in (("maybe", "row 2, column B"), ("neg\n1,pos", "another reading")):
        sheet.write_text(blank + typed)
        status, said = prepare()
        assert status == 2 and words in said and not (tmp_path / "data").exists()
    sheet.write_text(blank.replace(",", ";") + "VIA Pos")
    assert prepare()[0] == 0 and list(read_labels(tmp_path / "data/cervix").via) == ["positive"]


@pytest.mark.parametrize(
    ("file", "words"),
    [("cervix_os.json", "raw file"), ("swede_scores.csv", "one score on each line"), ("fixed_labels_v2.csv", "Kaggle")],
)
def test_a_web_page_saved_in_place_of_a_file_is_named(file, words, tmp_path, prepare):
    put(tmp_path / file, "<!DOCTYPE html>\n<html>")
    status, said = prepare()
    assert status == 2 and file in said and words in said


def test_a_folder_of_archives_is_to_be_unpacked(tmp_path, prepare):
    (tmp_path / "IARCImageBankVIA.zip").touch()
    status, said = prepare()
    assert status == 2 and "unpack IARCImageBankVIA.zip" in said and not (tmp_path / "data").exists()


def test_a_reading_needs_the_sheet_that_says_which_view_is_after_the_acid(tmp_path, prepare):
    published.iarc_via(tmp_path, 1)
    (tmp_path / "IARCImageBankVIA/Cases - Images.xlsx").unlink()
    assert "VIA readings of 3 IARC" in prepare()[1] and read_labels(tmp_path / "data/cervix").via.isna().all()


def test_both_banks_unpacked_into_one_folder_keep_their_own_sheets(tmp_path, prepare, whole):
    published.iarc_via(tmp_path, 3)
    published.iarc_colposcopy(tmp_path)
    for sheet in list(tmp_path.glob("IARCImageBankColpo/*.xlsx")):
        sheet.rename(sheet.with_stem(f"{sheet.stem} (1)"))
    shutil.copytree(tmp_path / "IARCImageBankColpo", tmp_path / "IARCImageBankVIA", dirs_exist_ok=True)
    shutil.rmtree(tmp_path / "IARCImageBankColpo")
    prepare()
    rows, columns = by_stem(tmp_path / "data/cervix"), ["via", "impression", "histology", "stage"]
    pd.testing.assert_frame_equal(rows[columns], by_stem(whole / "cervix").loc[rows.index, columns])
    (tmp_path / "IARCImageBankVIA/Cases Meta data.xlsx").unlink()
    assert "known to give `via`" in prepare("again")[1]
    assert by_stem(tmp_path / "again/cervix").query("source == 'iarc_via'").histology.isna().all()


def test_of_two_copies_the_sound_larger_one_is_taken_and_a_doubt_is_never_guessed(tmp_path, prepare):
    small, damaged, other, sorted_twice = (stem.removeprefix("main_") for stem in chosen("main_", 2)[:4])
    picture, another = (
        Image.fromarray(np.random.default_rng(seed).integers(0, 255, (12, 9, 3), np.uint8)).resize((600, 800))
        for seed in (0, 1)
    )
    for number in (small, damaged, other, sorted_twice):
        put(tmp_path / f"kaggle/train/Type_1/{number}.jpg", picture)
    put(tmp_path / f"a-mirror/train/Type_1/{small}.jpg", picture.resize((150, 200)))
    put(tmp_path / f"a-mirror/train/Type_1/{damaged}.jpg", "half a download")
    put(tmp_path / f"a-mirror/train/Type_1/{other}.jpg", another)
    put(tmp_path / f"a-mirror/train/Type_2/{sorted_twice}.jpg", picture)
    said, rows = prepare()[1], by_stem(tmp_path / "data/cervix")
    assert {name: Image.open(path).height for name, path in rows.path.items()} == {
        f"main_{number}": 480 for number in (small, damaged, sorted_twice)
    }
    assert "another picture under the same name" in said and "in two Type folders" in said
    assert list(rows.index[rows.cervix_type.isna()]) == [f"main_{sorted_twice}"]


def test_boxes_in_the_originals_pixels_are_not_laid_on_a_reduced_copy(tmp_path, prepare):
    published.kaggle(tmp_path, 1)
    for path in tmp_path.glob("kaggle/train/**/*.jpg"):
        Image.open(path).reduce(2).save(path)
    said, rows = prepare()[1], read_labels(tmp_path / "data/cervix")
    assert "boxes of 3 " in said and list(rows.cervix_x0.notna()) == list(rows.subset == "additional")


def test_a_cards_masks_go_only_on_the_picture_that_they_were_drawn_on(tmp_path, prepare):
    for card in (1, 2):
        put(tmp_path / f"cards/card_{card}.jpg", drawing((700, 500)))
        put(tmp_path / f"eunsoe/Dataset002_Lesion/labelsTr/via_img_00{card}.png", published.patch((320, 265), 1))
    put(tmp_path / "eunsoe/Dataset002_Lesion/imagesTr/via_img_001_0000.png", drawing((320, 265)))
    said, rows = prepare()[1], read_labels(tmp_path / "data/cervix")
    assert Image.open(rows.path[0]).size == (320, 265) and list(rows.lesion_mask.notna()) == [True, False]
    assert "masks of 1 Jhpiego" in said


def test_a_cards_number_is_its_own_and_its_sheets_must_agree(tmp_path, prepare):
    for card in (1, 2):
        put(tmp_path / f"scan2/card_{card}.jpg", drawing())
    put(tmp_path / "jhpiego_labels.csv", "file_name,via\nscan2/card_1.jpg,positive")
    prepare()
    assert list(read_labels(tmp_path / "data/cervix").via.fillna("")) == ["positive", ""]
    put(tmp_path / "jhpiego_labels (1).csv", "file_name,via\n1,negative")
    status, said = prepare("again")
    assert status == 2 and "another reading" in said


def test_out_may_be_a_link_but_not_the_working_folder(tmp_path, prepare, monkeypatch):
    put(tmp_path / "card_1.jpg", drawing())
    (disk := tmp_path / "large-disk").mkdir()
    monkeypatch.chdir(disk)
    status, said = prepare("large-disk")
    assert status == 2 and "a new folder inside it" in said
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").symlink_to(disk)
    assert prepare()[0] == 0 and (disk / "cervix/metadata.csv").is_file()
