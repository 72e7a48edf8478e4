import io
import os
import pickle
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageDraw, ImageFile, ImageOps
from pydicom import uid

from cervix_models.photos.reading import read_photo
from cervix_models.photos.refusals import MAX_BYTES, PhotoError
from tests.pictures import FORMS, avif_with_code, dicom, heic, lossless_jpeg, oriented, png_chunks
from tests.support import drawing, encoded

PICTURE = drawing((320, 240))
GREY = PICTURE.convert("L")


def assert_same_picture(photo, picture=PICTURE):
    assert (photo.image.mode, photo.size, photo.image.info) == ("RGB", picture.size, {})
    expected = picture.resize(photo.image.size, Image.Resampling.BOX)
    assert np.abs(np.asarray(photo.image, int) - np.asarray(expected)).mean() < 1.5


def refusal(source):
    with pytest.raises(PhotoError) as caught:
        read_photo(source)
    return caught.value


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_pixels(form):
    assert_same_picture(read_photo(FORMS[form](PICTURE)))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIC"])
def test_every_orientation_comes_out_upright(format):
    for orientation in range(10):  # 0 and 9 are invalid, and some phones write them
        if format not in ("AVIF", "HEIC") or 1 <= orientation <= 8:
            assert_same_picture(read_photo(oriented(PICTURE, orientation, format)))


@pytest.mark.parametrize("name", ["no extension", "wrong.png", "子宮頸 عنق шейка.JPG"])
def test_the_name_does_not_matter(tmp_path, name):
    (tmp_path / name).write_bytes(FORMS["jpeg"](PICTURE))
    assert_same_picture(read_photo(tmp_path / name))
    assert_same_picture(read_photo(str(tmp_path / name)))


@pytest.mark.parametrize("profile", [None, ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()])
def test_a_small_jpeg_keeps_exactly_pillows_pixels(profile):
    data = encoded(drawing((1500, 1199)), icc_profile=profile)
    assert read_photo(data).image.tobytes() == Image.open(io.BytesIO(data)).tobytes()


def test_large_pictures_reach_one_working_size_in_any_form():
    large = drawing((3263, 2449))
    for source in (oriented(large, 6), encoded(large, "BMP"), large.convert("RGBA"), large.quantize(8, 2), large):
        photo = read_photo(source)
        assert photo.image.size == (816, 613)
        assert_same_picture(photo, large)


def test_what_is_transparent_stays_hidden():
    picture = PICTURE.convert("RGBA")
    picture.paste((255, 255, 255, 0), (0, 0, 10, 10))
    assert read_photo(encoded(picture, "PNG")).image.getpixel((5, 5)) == (0, 0, 0)


def test_a_callers_image_is_left_as_it_was():
    large = drawing((1600, 1200))
    image = Image.open(io.BytesIO(oriented(large, 6)))
    before = image.size, dict(image.info)
    assert_same_picture(read_photo(image), large)
    assert (image.size, image.info, image.getexif()[0x0112]) == (*before, 6)
    assert read_photo(PICTURE).image is not PICTURE


def test_no_metadata_is_written_out_again():
    exif = Image.Exif()
    exif[0x010F] = "Hidden maker"
    for data in (encoded(PICTURE, exif=exif, comment="Hidden", xmp=b"Hidden"), dicom(PICTURE)):
        image = read_photo(data).image
        assert b"Hidden" in data
        assert b"Hidden" not in pickle.dumps(image) + encoded(image) + encoded(image, "PNG")


@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
def test_a_grey_border_is_not_missing_data(mode):
    framed = ImageOps.expand(PICTURE, 32, (128, 128, 128))
    data = encoded(framed.convert(mode), quality=95)
    assert_same_picture(read_photo(data), framed)
    assert refusal(data[: len(data) // 2] + b"\xff\xd9").code == "damaged"


def test_jpeg_ls_dicom():
    picture = Image.new("RGB", (16, 12), (200, 110, 130))
    picture.paste((110, 25, 35), (4, 4, 8, 8))
    frame = bytes.fromhex(
        "ffd8fff7001108000c001003011100021100031100ffda000c030100020003000002000000016e03c1ee57ff7fff7fff657fff22"
        "cd52bdff4000006cc0000069c000006e69010100e04081a408101c08107082081c1041ff40ffd9"
    )
    assert read_photo(dicom(picture, syntax=uid.JPEGLSLossless, frame=frame)).image.tobytes() == picture.tobytes()
    assert refusal(dicom(picture, syntax=uid.JPEGLSLossless, frame=frame[:-20])).code == "damaged"


def raw(tag, value):
    return encoded(PICTURE, "TIFF", tiffinfo={tag: value})


@pytest.mark.parametrize(
    "make",
    [
        lambda: raw(50706, b"\1\4\0\0"),
        lambda: Image.open(io.BytesIO(raw(50706, b"\1\4\0\0"))),
        lambda: raw(50706, b"\1\4\0\0").replace(b"\6\1\3\0\1\0\0\0\2\0", b"\6\1\3\0\1\0\0\0\x23\x80"),  # a mosaic
        lambda: raw(254, 1),
        lambda: b"II*\0\x10\0\0\0CR\2\0" + bytes(200),
    ],
)
def test_a_raw_file_is_named_and_its_thumbnail_is_not_read(make):
    error = refusal(make())
    assert error.code == "unsupported"
    assert "RAW" in str(error) and "JPEG" in str(error)


def stamped_grey():
    picture = GREY.convert("RGB")
    ImageDraw.Draw(picture).text((5, 5), "01:00", fill="yellow", font_size=20)
    return encoded(picture)


def frames(format):
    return encoded(PICTURE, format, save_all=True, append_images=[PICTURE.rotate(90)])


REFUSALS = {
    "empty": [lambda: b""],
    "not_a_picture": [lambda: b"BMI,age\n21,40\n" * 9, lambda: b"%PDF-1.7", lambda: encoded(PICTURE, "GIF")],
    "damaged": [
        lambda: encoded(PICTURE)[:2500] + b"\xff\xd9",
        lambda: encoded(PICTURE)[:2500] + bytes(9000),
        lambda: encoded(PICTURE)[:-12],
        lambda: encoded(PICTURE)[:-12] + b"\xff\xd9",
        lambda: encoded(PICTURE, progressive=True)[:-40],
        lambda: encoded(PICTURE, progressive=True).rpartition(b"\xff\xda")[0],  # without its last scan
        lambda: dicom(PICTURE, syntax=uid.JPEGLosslessSV1, frame=lossless_jpeg(PICTURE)[:-2000] + bytes(2000)),
        lambda: dicom(PICTURE, syntax=uid.JPEGLosslessSV1, frame=lossless_jpeg(PICTURE), Rows=40, Columns=40),
    ],
    "greyscale": [
        lambda: encoded(GREY),
        lambda: encoded(GREY.convert("RGB")),
        lambda: encoded(GREY.convert("P"), "PNG"),
        lambda: encoded(GREY.convert("LA"), "PNG"),
        lambda: encoded(GREY.convert("I;16"), "PNG"),
        lambda: heic(GREY),
        lambda: dicom(GREY),
        lambda: np.asarray(GREY),
        stamped_grey,
    ],
    "several_frames": [lambda: frames("PNG"), lambda: frames("WEBP"), lambda: dicom(PICTURE, NumberOfFrames=2)],
    "unsupported": [
        lambda: dicom(PICTURE, syntax=uid.DeflatedExplicitVRLittleEndian),
        lambda: dicom(PICTURE, syntax=uid.MPEG4HP41),
        lambda: dicom(PICTURE, syntax=uid.JPEGBaseline8Bit).replace(b"10008.1.2.4.50", b"10008.1.2.4.99"),
        lambda: dicom(PICTURE, syntax=uid.MPEG4HP41).replace(b"10008.1.2.4.102", b"10008.1.2.4.110"),  # JPEG XL
        lambda: avif_with_code(PICTURE, 9, 16),
        lambda: heic(PICTURE, color_primaries=9, transfer_characteristics=16),
    ],
    "array_range": [lambda: np.asarray(PICTURE) / 255, lambda: np.asarray(PICTURE, np.uint16)],
    "array_shape": [lambda: np.asarray(PICTURE).transpose(2, 0, 1), lambda: np.asarray(PICTURE)[None]],
    "not_a_photograph": [lambda: PICTURE.resize((900, 20)), lambda: np.zeros((0, 0, 3), np.uint8)],
    "too_many_pixels": [lambda: dicom(PICTURE, Rows=60000, Columns=60000)],
}


@pytest.mark.parametrize(("code", "make"), [(code, make) for code, makers in REFUSALS.items() for make in makers])
def test_refusals_name_their_cause(code, make):
    assert refusal(make()).code == code


@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (20, 9, 11)])
def test_bad_exposure_is_not_mistaken_for_grey_scale(colour):
    assert read_photo(Image.new("RGB", (64, 48), colour)).image.getpixel((0, 0)) == colour


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("form", [form for form in FORMS if form != "mpo"])
def test_a_truncated_file_is_never_padded_whatever_other_code_has_set(form, monkeypatch):
    data = FORMS[form](PICTURE)
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    assert refusal(data[: len(data) * 3 // 4]).code == "damaged"


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
def test_a_huge_truncated_file_is_refused_without_being_decoded(kind, monkeypatch):
    stream, decoded = io.BytesIO(), []
    PICTURE.save(stream, kind, **({"quality": 95} if kind == "JPEG" else {}))
    monkeypatch.setattr("cervix_models.photos.decoding._HUGE", 1000)
    assert_same_picture(read_photo(stream.getvalue() + b"a motion photo's video\xff\xda"))
    monkeypatch.setattr("cervix_models.photos.decoding.develop", lambda *arguments: decoded.append(arguments))
    assert refusal(stream.getvalue()[:-200]).code == "damaged" and not decoded


def test_paths_that_cannot_be_read_are_refused_without_their_name(tmp_path):
    with (tmp_path / "private-large").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    (tmp_path / "private-folder").mkdir()
    for name, code in {"missing": "not_found", "folder": "not_a_file", "large": "file_too_large"}.items():
        error = refusal(tmp_path / f"private-{name}")
        assert (error.code, error.__cause__) == (code, None)
        assert "private" not in str(error)


def test_a_refusal_can_cross_processes():
    assert pickle.loads(pickle.dumps(refusal(b""))).code == "empty"


def test_a_jpeg_imports_no_other_decoder(tmp_path):
    PICTURE.save(tmp_path / "a.jpg")
    script = "import sys; from cervix_models.photos.reading import read_photo; read_photo('a.jpg'); print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split())
    assert not modules & {"pydicom", "pillow_heif", "simplejpeg"}
    assert {name.split(".")[1] for name in modules if name.startswith("cervix_models.")} == {"base", "photos"}


UNDER_A_CAP = """
import resource, sys
from cervix_models.photos.reading import read_photo
from cervix_models.photos.refusals import PhotoError
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 200_000_000,) * 2)
for path in sys.argv[1:]:
    try:
        photo = read_photo(path)
        print(*photo.size, *photo.image.size)
    except PhotoError as error:
        print(error.code)
"""


def flat_jpeg(width, height):
    """Of any size, without ever holding its pixels: one 16 x 16 block, repeated between restart markers."""
    data = encoded(Image.new("RGB", (32, 16), (200, 110, 130)), restart_marker_blocks=1)
    frame, scan = data.index(b"\xff\xc0"), data.index(b"\xff\xda") + 14
    block = data[scan : data.index(b"\xff\xd0", scan)]
    blocks = b"".join(block + bytes([0xFF, 0xD0 + index % 8]) for index in range(width * height // 256))
    return data[: frame + 5] + struct.pack(">HH", height, width) + data[frame + 9 : scan] + blocks[:-2] + b"\xff\xd9"


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on address space")
def test_limits_hold_under_a_memory_cap(tmp_path):
    cases = [
        (flat_jpeg(16320, 12240), "16320 12240 1020 765"),
        (flat_jpeg(16000, 16000), "too_many_pixels"),
        (png_chunks(60000, 60000, 8, zlib.compress(bytes(10**6))), "too_many_pixels"),
        (png_chunks(15000, 15000, 8, zlib.compress(bytes(10**6))), "out_of_memory"),
        (encoded(PICTURE), "320 240 320 240"),
    ]
    for index, (data, _) in enumerate(cases):
        (tmp_path / str(index)).write_bytes(data)
    (tmp_path / "long").write_bytes(encoded(PICTURE))
    os.truncate(tmp_path / "long", 3 * MAX_BYTES)
    command = [sys.executable, "-c", UNDER_A_CAP, "long", *map(str, range(len(cases)))]
    lines = subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()
    assert lines == ["file_too_large", *(expected for _, expected in cases)]
