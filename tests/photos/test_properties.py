from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from cervix_models.photos.reading import WORKING_SIDE, read_photo
from cervix_models.photos.refusals import MAX_ASPECT, PhotoError
from tests.pictures import FORMS
from tests.support import drawing

pytestmark = pytest.mark.filterwarnings("ignore")  # the decoders warn about damaged metadata
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
forms = st.sampled_from(list(FORMS))


@cache
def sample(form):
    return FORMS[form](drawing((96, 64)))


def read_or_code(source):
    try:
        photo = read_photo(source)
    except PhotoError as error:
        return error.code
    assert (photo.image.mode, photo.image.info) == ("RGB", {})
    return photo


@settings(seeded, max_examples=80)
@given(st.integers(1, 2600), st.integers(1, 2600), st.sampled_from(Image.MODES))
def test_any_size_and_mode_keeps_its_shape_or_is_refused_for_a_reason(width, height, mode):
    colour = Image.new("RGB", (1, 1), (204, 102, 153))
    is_colour = mode in ("P", "PA") or Image.getmodebase(mode) == "RGB"
    pixel = colour.convert("RGBA" if mode == "RGBa" else "RGB").convert(mode) if is_colour else Image.new(mode, (1, 1))
    photo = read_or_code(pixel.resize((width, height), Image.Resampling.NEAREST))
    if max(width, height) > MAX_ASPECT * min(width, height):
        assert photo == "not_a_photograph"
    elif not is_colour:
        assert photo == "greyscale"
    else:
        assert photo.size == (width, height)
        assert min(width, height, WORKING_SIDE) <= min(photo.image.size) <= 2 * WORKING_SIDE
        assert photo.image.width / photo.image.height == pytest.approx(width / height, rel=0.01)
        assert np.abs(np.asarray(photo.image)[[0, -1], [0, -1]] - np.array([204, 102, 153])).max() <= 3


@seeded
@given(forms, st.floats(0, 1))
def test_a_cut_file_is_refused_unless_every_pixel_survived(form, share):
    photo = read_or_code(sample(form)[: int(len(sample(form)) * share)])
    assert photo in ("empty", "not_a_picture", "damaged") or photo == read_photo(sample(form))


@settings(seeded, max_examples=400)
@given(forms, st.lists(st.tuples(st.floats(0, 1, exclude_max=True), st.integers(0, 255)), min_size=1, max_size=8))
def test_damaged_bytes_give_a_picture_or_a_refusal(form, damage):
    data = bytearray(sample(form))
    for place, value in damage:
        data[int(place**3 * len(data))] = value  # mostly in the headers
    photo = read_or_code(bytes(data))
    assert isinstance(photo, str) or min(photo.image.size) > 0


@seeded
@given(st.lists(st.integers(0, 5), max_size=4), st.sampled_from(["uint8", "int8", "uint16", "float32", "bool", "O"]))
def test_only_an_rgb_uint8_array_is_read(shape, dtype):
    photo = read_or_code(np.zeros(shape, dtype))
    assert isinstance(photo, str) != (dtype == "uint8" and shape[2:] == [3] and 0 not in shape)
