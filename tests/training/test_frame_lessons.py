import pandas as pd
import pytest

from cervix_models.data.rows import cervix_rows
from cervix_models.training.second_look import frame_lessons


@pytest.fixture(scope="module")
def lessons(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cervix")
    names = [f"{index}.jpg" for index in range(60)]
    sheet = {"file_name": names, "patient": names, "source": "clinic", "stage": ["acetic", "iodine"] * 30}
    pd.DataFrame(sheet | {"via": ["suspicious"] + ["negative"] * 59}).to_csv(folder / "metadata.csv", index=False)
    for name in names:
        (folder / name).touch()
    things = [f"thing {index}" for index in range(420)]
    others = pd.DataFrame({"path": things, "patient": things, "kind": ["mouth"] * 20 + ["skin"] * 400})
    return frame_lessons(cervix_rows(folder), others, 0)


def test_blur_does_not_tell_a_cervix_from_anything_else(lessons):
    assert set(lessons.cervix[lessons.change == "blurred"]) == {0, 1}


def test_a_cervix_with_red_and_blue_swapped_is_still_a_cervix(lessons):
    swapped = lessons[lessons.change == "swapped"]
    assert set(swapped.cervix) == {1} and not swapped.stained.any()


def test_cancers_and_rare_kinds_count_for_more(lessons):
    weights = lessons[lessons.change.isin(["whole", "restyled"])].groupby("patient").weight.sum()
    assert weights["0.jpg"] == pytest.approx(3 * weights["1.jpg"])
    assert weights["thing 0"] > 5 * weights["thing 400"]
