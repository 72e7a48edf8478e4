import json
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from transformers import BitImageProcessor, Dinov2Config, Dinov2Model, ViTConfig, ViTModel

from cervix_models.base.stages import METHODS
from cervix_models.benchmarking import run
from cervix_models.benchmarking.entries import DEFAULT, Entry, bundled_entries, read_entries, write_entry
from cervix_models.benchmarking.rows import benchmark_rows
from cervix_models.benchmarking.tasks import TASKS, abnormal
from cervix_models.cli import main
from cervix_models.data.open_split import open_split
from cervix_models.screening.loading import open_folders
from cervix_models.storage.model_folder import fingerprint
from tests.downloads import download_all


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    root = tmp_path_factory.mktemp("benchmark")
    assert main(["data", "prepare", str(download_all(root / "downloads", 6)), "--out", str(root / "data")]) == 0
    return root / "data"


@pytest.fixture
def benchmark(prepared, tmp_path, monkeypatch, capsys):
    """Without the bundled entries. Gives the exit status, and all that was printed."""
    monkeypatch.setattr(run, "bundled_entries", lambda: tmp_path / "none")

    def call(*options, data=prepared):
        status = main(["benchmark", "--data", str(data), "--out", str(tmp_path / "board"), *map(str, options)])
        return status, "".join(capsys.readouterr())

    return call


@pytest.fixture
def truth(prepared):
    rows = benchmark_rows(prepared)
    return rows.assign(abnormal=abnormal(rows))[rows.split == "test"]


def ranking(said, task):
    """By model: its rank, and the cells after its name."""
    lines = [[cell.strip() for cell in line.split("|")[1:-1]] for line in said.splitlines()]
    return {cells[2]: [cells[1], *cells[3:]] for cells in lines if cells[:1] == [task]}


def test_the_committed_table_is_of_the_bundled_models_the_papers_and_baselines():
    entries, page = read_entries(bundled_entries()), (bundled_entries() / "README.md").read_text("utf-8")
    stale = "Run: cervix benchmark --data DIR --out leaderboard"
    assert entries[DEFAULT].models == fingerprint(open_folders().values()), stale
    assert {*METHODS, "dinov2-small"} <= entries.keys() and "lacked" not in page
    for name, entry in entries.items():
        assert all(command in page for command in entry.commands), stale
        assert all(
            ranking(page.partition("model labels")[0], TASKS[task].title)[name][1] for task in entry.milliseconds
        )
        assert not {"via", "cervix_type", "label", "truth"} & set(entry.results)


def test_ranks_sheets_of_predictions_beside_the_default(benchmark, truth, tmp_path):
    assert benchmark()[0] == 0
    default = read_entries(tmp_path / "board")[DEFAULT]
    assert default.milliseconds.keys() == TASKS.keys() and set(default.results.index) <= set(truth.index)
    read = truth[truth.abnormal.notna()]
    scores = {"oracle": truth.abnormal.fillna(0.5), "noise": np.random.default_rng(0).random(len(truth))}
    for name, score in scores.items():
        sheet = truth[["file_name"]].assign(score=score, predicted_type=truth.cervix_type)
        sheet.to_csv(tmp_path / "sheet.csv", index=False)
        status, said = benchmark("--name", name, "--predictions", tmp_path / "sheet.csv", "--note", "<b>Mine</b> | x")
        assert status == 0
    rows = ranking(said, "VIA")
    assert rows["oracle"][0] == "1" and rows["oracle"][1].startswith("1.00 (0.")
    noise, ours = (
        roc_auc_score(read.abnormal, pd.Series(score, truth.index)[read.index])
        for score in (scores["noise"], default.results.via_score)
    )
    assert float(rows["noise"][1].split()[0]) == pytest.approx(noise, abs=0.006)
    assert float(rows["noise"][2].split()[0]) == pytest.approx(noise - ours, abs=0.006)
    assert ranking(said, "Type")["oracle"][1].startswith("1.00") and list(ranking(said, "Camera")) == [DEFAULT]
    page = (tmp_path / "board/README.md").read_text("utf-8")
    assert "The data folder lacked" in page and "<b>" not in page and str(tmp_path) not in page
    assert "--name oracle --predictions FILE" in page


def test_leaving_out_hard_photographs_earns_no_figure(benchmark, truth, tmp_path):
    read = truth[truth.abnormal.notna()]
    read[["file_name"]].assign(via_score=read.abnormal)[1:].to_csv(tmp_path / "sheet.csv", index=False)
    status, said = benchmark("--name", "picky", "--predictions", tmp_path / "sheet.csv")
    assert status == 2 and read.index[0] in said and not (tmp_path / "board").exists()
    some = pd.concat([read, truth[truth.source == "annocerv"][1:]])
    some[["file_name"]].assign(via_score=range(len(some))).to_csv(tmp_path / "sheet.csv", index=False)
    said = benchmark("--name", "picky", "--predictions", tmp_path / "sheet.csv")[1]
    _, inside, _, outside, _ = ranking(said, "VIA")["picky"]
    assert inside and not outside
    assert truth.index[truth.source == "annocerv"][0] in said and "no predicted_type" in said


@pytest.fixture
def enter(benchmark, tmp_path):
    """Enters these scores, which are by file name."""

    def call(scores, name="mine", **options):
        scores.rename("via_score").to_csv(tmp_path / "sheet.csv", index_label="file_name")
        return benchmark("--name", name, "--predictions", tmp_path / "sheet.csv", **options)

    return call


@pytest.mark.parametrize(("low", "step"), [(0.9999999, 1e-12), (1234567, 1)])
def test_close_scores_keep_their_order(low, step, enter, truth):
    assert ranking(enter(low + step * truth.abnormal.fillna(0))[1], "VIA")["mine"][1].startswith("1.00")


def test_the_chance_of_being_normal_is_not_ranked(enter, truth, tmp_path):
    status, said = enter(0.9 - 0.8 * truth.abnormal.fillna(0))
    assert status == 2 and "chance of being abnormal" in said and not (tmp_path / "board").exists()
    status, said = enter(truth.abnormal.fillna(0))
    assert status == 0 and "has readings as its via_score" in said


def test_an_entry_keeps_its_answers_for_photographs_that_this_folder_lacks(enter, truth, tmp_path):
    split = open_split()
    status, said = enter(truth.abnormal.reindex(split.index).fillna(0.5))
    assert status == 0 and ranking(said, "VIA")["mine"][1].startswith("1.00") and "lacked" in said
    kept = read_entries(tmp_path / "board")["mine"].results.index
    assert (
        set(split.split[kept]) == {"test"}
        and "cervix/jhpiego/jh002.jpg" in kept
        and not kept.str.contains("additional").any()
    )


def test_a_folder_with_other_labels_compares_on_the_benchmarks_rows(enter, prepared, truth, tmp_path, monkeypatch):
    monkeypatch.setattr(run, "bundled_entries", lambda: tmp_path / "bundled")
    extra = truth.index[truth.abnormal.notna() & (truth.source == "iarc_via")][0]
    said = truth.abnormal.dropna().drop(extra).to_frame("via_score")
    write_entry(tmp_path / "bundled", DEFAULT, Entry(said, {"via": 1}, []))
    unread = shutil.copytree(prepared, tmp_path / "unread")
    sheet = pd.read_csv(path := unread / "cervix/metadata.csv")
    sheet.assign(via=sheet.via.mask(sheet.source == "jhpiego")).to_csv(path, index=False)
    scores = truth.abnormal.fillna(0)
    scores[extra] = 0.5 - 9 * (scores[extra] - 0.5)  # wrong, where it does not count
    said = enter(scores, data=unread)[1]
    assert [cells[1][:4] for cells in ranking(said, "VIA").values()] == ["1.00", "1.00"]
    assert all("a label for 1 " in text for text in (said, (tmp_path / "board/README.md").read_text("utf-8")))


@pytest.mark.parametrize(("source", "tasks"), [("AnnoCerv", []), ("kaggle", ["Type", "Box and blur", "Camera"])])
def test_a_folder_of_one_collection_enters_what_it_can(source, tasks, benchmark, prepared, tmp_path):
    downloads = [str(prepared.with_name("downloads") / name) for name in (source, "Intel_MobileODT-master")]
    assert main(["data", "prepare", *downloads, "--out", str(tmp_path / "one")]) == 0
    status, said = benchmark(data=tmp_path / "one")
    assert status == 0 and all(ranking(said, task)[DEFAULT][1] for task in tasks)
    assert tasks or ranking(said, "VIA")[DEFAULT][3]


def test_a_frozen_encoder_learns_nothing_from_test_rows_or_the_outside_site(benchmark, prepared, tmp_path):
    config = Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, patch_size=56)
    Dinov2Model(config).save_pretrained(tmp_path / "encoder")
    BitImageProcessor().save_pretrained(tmp_path / "encoder")
    relabelled = shutil.copytree(prepared, tmp_path / "relabelled")
    for folder in ("cervix", "annocerv"):
        sheet = pd.read_csv(path := relabelled / folder / "metadata.csv")
        unseen = (sheet.split == "test") | (folder == "annocerv")
        other = sheet.reindex(columns=["via"]).via.map({"negative": "positive", "positive": "negative"})
        sheet.loc[unseen, "via"] = other.fillna("negative") if folder == "annocerv" else other.fillna(sheet.via)
        sheet.to_csv(path, index=False)
    for name, data in (("plain", prepared), ("relabelled", relabelled)):
        assert benchmark("--name", name, "--encoder", tmp_path / "encoder", data=data)[0] == 0
    plain, other = (entry.results for entry in read_entries(tmp_path / "board").values())
    pd.testing.assert_frame_equal(plain, other)
    assert plain.via_score.nunique() > 1 and set(plain.said_type.dropna()) <= {1, 2, 3}


def test_an_encoder_of_another_size_is_explained(benchmark, tmp_path):
    config = ViTConfig(image_size=384, hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=16)
    for part in (ViTModel(config), BitImageProcessor()):
        part.save_pretrained(tmp_path / "encoder")
    status, said = benchmark("--name", "wide", "--encoder", tmp_path / "encoder", "--tasks", "via")
    assert status == 2 and "cannot encode a picture of 224 px" in said


def test_linked_folders_keep_their_model_labels(prepared, tmp_path):
    for name in ("cervix", "annocerv", "model_labels.csv"):
        (tmp_path / name).symlink_to(prepared / name)
    linked = benchmark_rows(tmp_path).model_p_abnormal
    assert linked.notna().any() and linked.equals(benchmark_rows(prepared).model_p_abnormal)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--models", "hub"], "Give --name"),
        (["--name", "default", "--encoder", "any"], "Give --name"),
        (["--name", "mine"], "Give --name"),
        (["--name", "../up", "--encoder", "any"], "cannot name an entry"),
        (["--name", "mine", "--encoder", "any", "--tasks", "device"], "only these tasks"),
        (["--name", "mine", "--models", "absent"], "no folder"),
        (["--table-only", "--name", "mine", "--note", "New."], "changes no entry"),
    ],
)
def test_a_wrong_request_is_explained(options, words, benchmark):
    status, said = benchmark(*options)
    assert status == 2 and words in said


def test_another_split_or_a_folder_of_other_things_is_refused(benchmark, prepared, tmp_path):
    moved = shutil.copytree(prepared, tmp_path / "moved")
    sheet = moved / "cervix/metadata.csv"
    sheet.write_text(sheet.read_text().replace(",test,", ",train,", 1))
    assert "not in the benchmark's split" in benchmark("--table-only", data=moved)[1]
    assert "cervix data prepare" in benchmark("--table-only", data=prepared.with_name("downloads"))[1]
    assert benchmark("--table-only")[0] == benchmark("--table-only")[0] == 0
    for name in ("README.md", "results.json", "default.csv"):
        (file := tmp_path / "board" / name).write_text(json.dumps("mine"))
        status, said = benchmark()
        assert status == 2 and "a folder of its own" in said and file.read_text() == '"mine"'
        file.unlink()
