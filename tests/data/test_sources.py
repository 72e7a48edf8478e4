import pandas as pd

from cervix_models.data.sources import described, one_source_per_device, screening_views


def test_a_strangers_sources_keep_their_names_and_all_their_rows():
    rows = pd.DataFrame({"source": ["north", "south"], "subset": None, "stage": ["acetic", None]})
    assert list(described(rows, "camera")) == ["north", "south"]
    assert len(one_source_per_device(rows)) == len(screening_views(rows)) == 2


def test_of_sources_that_share_cameras_one_is_scored():
    rows = pd.DataFrame({"source": ["iarc_colposcopy", "iarc_via", "north"]})
    assert described(rows, "device").nunique() == 2
    assert list(one_source_per_device(rows).source) == ["iarc_via", "north"]
    assert list(one_source_per_device(rows[:1]).source) == ["iarc_colposcopy"]
