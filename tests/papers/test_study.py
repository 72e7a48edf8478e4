import torch

from cervix_models.papers.images import crops, in_batches
from cervix_models.papers.running import open_study
from cervix_models.papers.vgg import imagenet_input, vgg16_convolutions
from cervix_models.training.loop import Run, alternate, constant_rate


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


def test_each_phase_moves_only_its_own_weights_and_a_resumed_run_keeps_its_losses(tmp_path):
    def fit(steps):
        model = torch.nn.ParameterDict({name: torch.nn.Parameter(torch.zeros(())) for name in "ab"})
        phases = [
            (torch.optim.SGD([model.a], 0.25), lambda rng: {"first": (model.a + model.b - 4).square()}),
            (torch.optim.SGD([model.b], 0.25), lambda rng: {"second": (model.b - model.a).square()}),
        ]
        history = alternate(model, phases, Run(steps, tmp_path / "run"), 0, schedule=constant_rate, clip=100)
        return model.a.item(), model.b.item(), history

    assert fit(1) == (2, 1, {"first": [16], "second": [4]})
    assert fit(2) == (2.5, 1.75, {"first": [16, 1], "second": [4, 2.25]})
