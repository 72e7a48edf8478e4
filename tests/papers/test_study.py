import torch

from cervix_models.papers.images import crops, in_batches
from cervix_models.papers.running import open_study
from cervix_models.papers.vgg import imagenet_input, vgg16_convolutions


def test_no_woman_is_on_both_sides_and_a_second_opening_gives_the_same(drawn_study, drawn_data, tmp_path):
    again = open_study(drawn_data, tmp_path)
    assert len(again.bench.rows) + len(again.test_rows) == 144
    assert not set(again.bench.rows.patient) & set(again.test_rows.patient)
    assert again.bench.rows.equals(drawn_study.bench.rows)
    few = again.test_rows[:3]
    assert drawn_study.bench.boxes(few) == again.bench.boxes(few)


def test_crops_pass_through_vgg16_in_batches(drawn_study):
    pixels, layers = crops(drawn_study.test_rows[:3], 32), vgg16_convolutions()
    assert sum(weight.numel() for weight in layers.parameters()) == 14_714_688
    features = in_batches(lambda batch: layers(imagenet_input(batch)), pixels, 2)
    torch.testing.assert_close(torch.tensor(features), layers(imagenet_input(torch.tensor(pixels))), atol=1e-3, rtol=0)
