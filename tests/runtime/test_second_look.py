import pytest

from cervix_models.runtime.second_look import FRAME, with_second_look

GATE = {"thresholds": {"cervix": 0.85, "second_look": 0.999}}


def looked(first, second, gate=GATE):
    numbers = with_second_look(
        {"cervix_probability": first, FRAME: 0.7, "via_score": 0.3}, gate, lambda: {FRAME: second()}
    )
    assert numbers["via_score"] == 0.3 and FRAME not in numbers
    return numbers["cervix_probability"]


@pytest.mark.parametrize(("first", "second", "both"), [(9 / 10, 1 / 4, 0.5), (0.5, 0.99, 0.99), (0.0, 1.0, 0.9997)])
def test_the_whole_frame_has_twice_the_say_of_a_doubtful_crop(first, second, both):
    assert looked(first, lambda: second) == pytest.approx(both, abs=1e-4)


def test_a_sure_crop_and_a_gate_that_never_saw_whole_frames_cost_no_second_pass():
    assert looked(0.9995, pytest.fail) == 0.9995
    assert looked(0.6, pytest.fail, {"thresholds": {"cervix": 0.5}}) == 0.6
