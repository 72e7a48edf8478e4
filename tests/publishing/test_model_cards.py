import json

import pytest
from huggingface_hub import ModelCard

from cervix_models.base.stages import FOLDERS
from cervix_models.publishing.figures import figure_table, read_metrics
from cervix_models.publishing.model_cards import HEADLINES, PLACEHOLDER, cards_folder, cards_of, render_card
from cervix_models.screening.loading import open_folders
from cervix_models.storage.model_folder import bundled_models
from cervix_models.storage.validation import STAMP, stamp_of
from tests.snippets import ROOT, WITHOUT_PACKAGE, run_python, snippets


def test_the_figures_belong_to_the_committed_weights():
    assert read_metrics(open_folders()).keys() == FOLDERS.keys(), "Run `cervix evaluate`."


def test_the_cards_belong_to_the_committed_weights():
    assert {path: path.read_text("utf-8") for path in cards_folder().iterdir()} == cards_of(
        bundled_models(), cards_folder()
    ), "Run `cervix hub cards`."


@pytest.mark.parametrize("stage", FOLDERS)
def test_a_card_shows_every_figure_and_indexes_the_headlines(stage, exported):
    card = ModelCard.load(exported / FOLDERS[stage] / "README.md")
    figures = json.loads((exported / FOLDERS[stage] / "metrics.json").read_bytes())["figures"]
    assert all(figure["title"] in card.text for figure in figures.values())
    assert {(each.metric_type, each.dataset_config): each.metric_value for each in card.data.eval_results} == {
        (key, group): estimate["value"]
        for key in HEADLINES[stage]
        for group, estimate in figures[key]["groups"].items()
    }
    assert "non-commercial research" in card.text and "not the released weights" not in card.text


def test_the_via_card_gives_predictive_values_and_histology(exported):
    card = (exported / "via/README.md").read_text("utf-8")
    assert "the `reading`, before the safety rules" in card
    for words in ("predictive value at 5% prevalence", "predictive value at 10% prevalence", "by biopsy result"):
        assert words in card


def test_the_cards_say_which_cameras_can_get_a_negative_result_with_these_weights():
    folders = open_folders()
    folders["device"].config["cameras"].append({"name": "Ours <b>", "via_validated": True})
    folders["via"].config["thresholds"]["negative on Ours <b>"] = 0.321

    def said(stage):
        return next(line for line in render_card(stage, folders, {}).splitlines() if "Ours &lt;b>" in line)

    assert said("device").endswith("| no |") and "never becomes a negative" in said("via")
    folders["device"].config[STAMP] = stamp_of(folders)
    assert said("device").endswith("| yes |")
    assert "0.321" in said("via") and "never" not in said("via") and "model labels" not in said("via")


def test_every_snippet_runs_without_the_package_and_says_the_same(workplace, pipelines):
    cards = {stage: (workplace / "exported" / name / "README.md").read_text("utf-8") for stage, name in FOLDERS.items()}
    programs = {stage: snippets(card.replace(PLACEHOLDER, "exported")) for stage, card in cards.items()}
    program = f"""
import json
labels = {{}}
for stage, programs in {programs!r}.items():
    printed = []
    for program in programs:
        exec(program, {{"print": printed.append}})
    assert len(printed) == len(programs)
    labels[stage] = printed[0][0]["label"]
print(json.dumps(labels))
"""
    options = {"detector": {"threshold": 0}}
    expected = {stage: pipelines(stage)("photo.jpg", **options.get(stage, {}))[0]["label"] for stage in FOLDERS}
    assert run_python(WITHOUT_PACKAGE + program, workplace) == expected


def test_a_table_skips_what_is_absent_and_keeps_names_as_text():
    estimate = {"value": 0.5, "low": 0.25, "high": 0.75, "photographs": 9, "women": 4}
    figures = {"a": {"title": "A", "groups": {"all": estimate}}, "b": {"title": "B", "groups": {"x|<y": estimate}}}
    assert figure_table(figures, ["a", "absent", "b"]).splitlines() == [
        "| Figure | All | x\\|&lt;y |",
        "| --- | --- | --- |",
        "| A | 0.500 (0.250 to 0.750), n=4 |  |",
        "| B |  | 0.500 (0.250 to 0.750), n=4 |",
    ]
    assert figure_table(figures, ["absent"]) == ""


def test_every_finding_that_is_shown_beats_the_commonest_answer():
    folders = open_folders()
    figures = read_metrics(folders)["via"]["figures"]
    for name in folders["via"].config["trusted_findings"]:
        ours, baseline = (figures[f"finding_{name}{kind}"]["groups"]["all"]["value"] for kind in ("", "_baseline"))
        assert ours > baseline, name


@pytest.mark.parametrize("page", ["README.md", "docs/evaluation.md"])
def test_the_docs_quote_the_committed_figures(page):
    metrics, text = read_metrics(open_folders()), (ROOT / page).read_text(encoding="utf-8")
    for stage, key in (("via", "auc"), ("segmenter", "lesion_dice"), ("detector", "unreadable_stopped")):
        estimate = metrics[stage]["figures"][key]["groups"]["all"]
        assert "{value:.2f} ({low:.2f} to {high:.2f})".format(**estimate) in text
