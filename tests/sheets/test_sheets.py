import openpyxl
import pandas as pd
import pytest

from cervix_models import CervixError
from cervix_models.sheets import read_labels

ROWS = [["file_name", "patient", "via", "cervix_type"], ["a.jpg", "007", "negative", "1"], ["b.jpg", "12", "", "3"]]
PLAIN = "\n".join(map(",".join, ROWS))


@pytest.fixture
def folder(tmp_path):
    for name in ("a.jpg", "b.jpg", "may/c.jpg", "may/d.jpg", "june/d.jpg", "masks/a_lesion.png"):
        (tmp_path / "clinic" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "clinic" / name).touch()
    return tmp_path.resolve() / "clinic"


def read(folder, text):
    (folder / "labels.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return read_labels(folder)


def assert_is_the_plain_sheet(labels, folder):
    assert list(labels.file_name) == ["a.jpg", "b.jpg"]
    assert list(labels.path) == [str(folder / "a.jpg"), str(folder / "b.jpg")]
    assert list(labels.patient) == ["007", "12"]
    assert list(labels.via.fillna("")) == ["negative", ""]
    assert list(labels.cervix_type) == [1.0, 3.0]
    assert set(labels.source) == {"clinic"}
    assert labels[["split", "histology", "os_x0", "scj_mask"]].isna().all(axis=None)


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PLAIN.replace(",", ";"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", " | "),
        "\ufeff" + PLAIN.replace("\n", "\r\n\r\n") + "\r\n,,,\r\n",
        "Screening, May; second week\n\n" + PLAIN,
        PLAIN + "\n" + PLAIN,
        'Image Name ;Patient ID;VIA result;TZ type\nA.JPG ; 007; Neg;Type 1\n"clinic\\b";12\xa0;N/A;III',
    ],
)
def test_sheets_as_people_save_them(folder, text):
    assert_is_the_plain_sheet(read(folder, text), folder)


def test_a_workbook_is_read_as_it_looks(folder, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the study"])
    tab = book.create_sheet("Labels")
    for row in (["Screening"], [], [*ROWS[0], "split"], ["a.jpg", 7, "Negative", 1, "Val"], ["b.jpg", 12, None, 3.0]):
        tab.append(row)
    tab["B4"].number_format = "000"
    tab.merge_cells("E4:E5")
    book.save(tmp_path / "elsewhere.xlsx")
    labels = read_labels(folder, tmp_path / "elsewhere.xlsx")
    assert list(labels.split) == ["validation"] * 2
    assert_is_the_plain_sheet(labels.assign(split=None), folder)
    book.copy_worksheet(tab)
    book.save(tmp_path / "elsewhere.xlsx")
    with pytest.raises(CervixError, match="several tabs"):
        read_labels(folder, tmp_path / "elsewhere.xlsx")


def test_boxes_masks_and_other_columns(folder):
    text = "file_name;image;os_x0;os_y0;os_x1;os_y1;lesion_mask;kind\nc;front;0,25;.3;50%;1;masks\\a_lesion.png;Food"
    row = read(folder, text).iloc[0]
    assert list(row[["os_x0", "os_y0", "os_x1", "os_y1"]]) == [0.25, 0.3, 0.5, 1]
    assert (row.file_name, row.image, row.kind) == ("may/c.jpg", "front", "Food")
    assert row.lesion_mask == str(folder / "masks/a_lesion.png")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\nfile,VIA\na.jpg,maybe", r"row 4, column B \(VIA\): 'maybe'.*negative, positive, suspicious"),
        ("file,via\na.jpg,1", "row 2, column B"),
        ("file,via\na.jpg,-", "row 2, column B"),
        ("file,type\na.jpg,1-2", "row 2, column B.*1, 2 or 3"),
        ("file,os_x0\na.jpg,120", "row 2, column B.*not pixels"),
        ("file,os_x0\na.jpg,0.1", "row 2, column B.*needs all of"),
        ("file,os_x0\na.jpg,0,1", "row 2, column C.*more cells"),
        ("file,via\nd.jpg,negative", "row 2, column A.*june.d.jpg or may.d.jpg"),
        ("file,via\nz.jpg,negative", "row 2, column A.*no such picture"),
        ("file,via\n,negative", "row 2, column A.*no file name"),
        ("file,via\na.jpg,negative\na,positive", "row 3, column B.*row 2"),
        ("file,image\na.jpg,b.jpg", "row 1, column B.*both be file_name"),
        ("file,patient,split\na.jpg,P1,train\nb.jpg,p1,test", "row 3, column C.*P1 is in test here.*train in row 2"),
        ('file,note\na.jpg,"open\nb.jpg,fine', "row 2"),
        ("file,note\na.jpg,é".encode("cp1252"), "line 2.*UTF-8"),
        ("a.jpg,negative", "no header row"),
        ("file,via", "no rows"),
    ],
)
def test_anything_ambiguous_names_its_place(folder, text, message):
    with pytest.raises(CervixError, match=message):
        read(folder, text)


def test_which_sheet_is_the_folders_own(folder):
    with pytest.raises(CervixError, match="no labels"):
        read_labels(folder)
    (folder / "stock.csv").touch()
    with pytest.raises(CervixError, match="several sheets"):
        read(folder, PLAIN)
    (folder / "metadata.csv").write_text(PLAIN)
    assert_is_the_plain_sheet(read_labels(folder), folder)


def test_kaggles_folders(tmp_path):
    for name in ("train/Type_1/0.jpg", "train/Type_1/._0.jpg", "additional/Type_3/0.jpg", "test/0.jpg"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "sample_submission.csv").write_text("image_name,Type_1,Type_2,Type_3")
    (tmp_path / "reports.csv").write_text("file,via_result,cervix_type\ntrain/Type_1/0.jpg,negative,2")
    types = read_labels(tmp_path).set_index("file_name").cervix_type
    assert types.to_dict() == {"train/Type_1/0.jpg": 1, "additional/Type_3/0.jpg": 3}


@pytest.mark.parametrize("name", ["cervix", "not_cervix", "skin"])
def test_the_research_data_is_read_unchanged(data, name):
    plain = pd.read_csv(data / name / "metadata.csv").filter(regex="^(?!.*_mask)")
    pd.testing.assert_frame_equal(read_labels(data / name)[plain.columns], plain)
