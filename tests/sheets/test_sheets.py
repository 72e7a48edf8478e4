import tracemalloc
import zipfile

import openpyxl
import pandas as pd
import pytest

from cervix_models import CervixError
from cervix_models.sheets import ignored_headings, read_labels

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
        PLAIN.replace("007", "\u200e007\0"),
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
        ("Cliché,IVA\na.jpg,positif", "no header row.*ignored: 'Cliché'"),
        ("file,patient\na,007\nb,7", "row 3, column B.*'7' here and '007' in row 2"),
        ("file,patient\na,7\nb,7.0", "'7.0' here and '7' in row 2"),
        ("file,patient\na,P-07\nb,p7", "'p7' here and 'P-07' in row 2"),
        ("file,patient\na,Aïcha\nb,Aicha", "one woman or two"),
        ("file,patient,split\na,A\u00efcha,train\nb,Ai\u0308cha,test", "row 3, column C.*one split"),
        ("file,patient\na,2.02401E+11", "row 2, column B.*rounded"),
        ("file;patient\na;2,02401E+11", "row 2, column B.*rounded"),
        ('file,patient\na,007\nb,""""', "row 3, column B.*ditto"),
        ("file,patient\na,007\nb,Idem", "row 3, column B.*ditto"),
        ("file,patient\na,-", "row 2, column B.*stand-in"),
        ("file,patient\na,Inconnue", "row 2, column B.*stand-in"),
        ("file,patient\na,#REF!", "row 2, column B.*formula's error"),
        ("file,Study ID,Case\na,1,yes\nb,2,no", r"row 2, column C \(Case\).*an answer"),
        ("file,Case\na,1\nb,0\nc,1", "row 2, column B.*an answer"),
        ("file,histology\na,CIN I/II", "row 2, column B"),
        ("file,histology\na,CIN2+", "row 2, column B"),
        ("file\nC:\\photos\\july\\c.jpg", "no such picture"),
        ("file\nC:\\photos\\may\\c.jpg\nC:\\photos\\july\\a.jpg", "row 3.*not from the same folder"),
        ("file,via", "no rows"),
    ],
)
def test_anything_ambiguous_names_its_place(folder, text, message):
    with pytest.raises(CervixError, match=message):
        read(folder, text)


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("Photos;Patient no.;VIA results;Stage;Biopsy", "VIA neg;Before acid;CIN II", "VIA (+);after;CINI"),
        (
            "Nom du fichier;N° de la patiente;IVA;Étape;Histologie",
            "Négatif;avant;CIN 2-3",
            "IVA positif;Après;bas grade",
        ),
        ("Foto;Código de paciente;Resultado IVAA;Etapa;Biopsia", "Negativa;antes;NIC III", "positivo;después;NIC 1"),
        (
            "Nome do arquivo;Paciente;Resultado da IVA;Etapa;Biópsia",
            "IVA \u2212;sem ácido;alto grau",
            "+;após ácido;LSIL",
        ),
        ("Nama berkas;ID pasien;Hasil IVA;Tahap;Hasil biopsi", "Negatif;sebelum;NIS 2", "IVA positif;sesudah;NIS I"),
    ],
)
def test_five_languages(folder, header, first, second):
    labels = read(folder, f"{header}\na;1;{first}\nb;2;{second}")
    assert labels[["patient", "via", "stage", "histology"]].to_numpy().tolist() == [
        ["1", "negative", "native", "high_grade"],
        ["2", "positive", "acetic", "low_grade"],
    ]


@pytest.mark.parametrize(
    "text",
    ["Suspicious for cancer", "Suspicion de cancer", "Sospecha de cáncer", "Suspeita de câncer", "Curiga kanker"],
)
def test_suspicion_in_five_languages(folder, text):
    assert list(read(folder, f"file,via\na,{text}").via) == ["suspicious"]


@pytest.mark.parametrize("codes", [["1-12", "11-2"], ["1.1", "1.10"], ["Sim", "Ana"], ["रीना", "रानी"], ["0", "1"]])
def test_different_women_stay_apart(folder, codes):
    assert list(read(folder, f"file,patient\na,{codes[0]}\nb,{codes[1]}").patient) == codes


def test_names_from_another_computer_or_without_their_zeros(folder):
    (folder / "0007.jpg").touch()
    (folder / "again").symlink_to("may")
    labels = read(folder, "file\nC:\\Users\\nurse\\may\\d.jpg\nC:\\Users\\nurse\\A.JPG\n7\nc")
    assert list(labels.file_name) == ["may/d.jpg", "a.jpg", "0007.jpg", "may/c.jpg"]


def test_ignored_headings_can_be_listed(folder):
    read(folder, "file,Verdict,patient\na,positive,1")
    assert ignored_headings(folder).endswith("ignored: 'Verdict'.")


def workbook(folder, *rows, **other_tabs):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for title, row in other_tabs.items():
        book.create_sheet(title).append(row)
    book.save(folder / "labels.xlsx")
    return book


@pytest.mark.parametrize(
    ("row", "other_tabs", "message"),
    [
        (["b", 7], {}, "'7' here and '007' in row 2"),
        (["b", 3201234567890120], {}, "row 3, column B.*rounded"),
        (["b", 8, '=IF(1,"positive")'], {}, "row 3, column C.*formula's result"),
        ([], {"June": ["b", 8, "pos"]}, "tab 'June', row 1"),
    ],
)
def test_a_workbook_loses_no_label(folder, row, other_tabs, message):
    workbook(folder, ["file", "patient", "via"], ["a", "007", "neg"], row, **other_tabs)
    with pytest.raises(CervixError, match=message):
        read_labels(folder)


def test_saved_formulas_give_their_results(folder, tmp_path):
    workbook(folder, ["file", "via", "age"], ["a", "=A1", "=1+1"], ["b", "=A2"], Notes=["a.jpg", "was retaken"])
    with zipfile.ZipFile(folder / "labels.xlsx") as unsaved, zipfile.ZipFile(tmp_path / "saved.xlsx", "w") as saved:
        for name in unsaved.namelist():
            text = unsaved.read(name).replace(b"<v></v>", b"<v />").replace(b"<v/>", b"<v />")
            text = text.replace(b"><f>A1</f><v />", b' t="str"><f>A1</f><v>pos</v>')
            saved.writestr(name, text.replace(b"><f>A2</f>", b' t="str"><f>A2</f>'))
    assert list(read_labels(folder, tmp_path / "saved.xlsx").via.fillna("")) == ["positive", ""]


def test_a_coloured_cell_far_away_costs_nothing(folder):
    book = workbook(folder, *ROWS)
    book.active["Z20000"].fill = openpyxl.styles.PatternFill("solid", fgColor="FFFF00")
    book.save(folder / "labels.xlsx")
    tracemalloc.start()
    labels = read_labels(folder)
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_is_the_plain_sheet(labels, folder)
    assert most < 10_000_000


def test_which_sheet_is_the_folders_own(folder):
    with pytest.raises(CervixError, match="no labels"):
        read_labels(folder)
    (folder / "stock.csv").write_text("item,count")
    (folder / "saved.csv").write_text("file,status,via_result,next_step\na.jpg,ok,positive,Refer")
    assert_is_the_plain_sheet(read(folder, PLAIN), folder)
    (folder / "older.csv").write_text(PLAIN)
    with pytest.raises(CervixError, match="several sheets"):
        read(folder, PLAIN)
    (folder / "metadata.csv").write_text(PLAIN)
    assert_is_the_plain_sheet(read_labels(folder), folder)


def test_kaggles_folders(tmp_path):
    for name in ("train/Type_1/0.jpg", "train/Type_1/._0.jpg", "additional/Type_3/0.jpg", "test/0.jpg"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "sample_submission.csv").write_text("image_name,Type_1,Type_2,Type_3")
    (tmp_path / "reports.csv").write_text("file,status,via_result,next_step,cervix_type\n0.jpg,ok,negative,,2")
    types = read_labels(tmp_path).set_index("file_name").cervix_type
    assert types.to_dict() == {"train/Type_1/0.jpg": 1, "additional/Type_3/0.jpg": 3}


@pytest.mark.parametrize("name", ["cervix", "not_cervix", "skin"])
def test_the_research_data_is_read_unchanged(data, name):
    plain = pd.read_csv(data / name / "metadata.csv").filter(regex="^(?!.*_mask)")
    pd.testing.assert_frame_equal(read_labels(data / name)[plain.columns], plain)
