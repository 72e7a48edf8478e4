"""One picture saved in each way that a clinic might have it."""

import io
import struct
import zlib

import numpy as np
import pillow_heif
import pydicom
from PIL import Image, ImageCms
from pydicom import encaps, uid

from tests.support import encoded

# Colorants relative to D50, as columns; a tone curve as ICC parametric function 3.
_SRGB_CURVE = (2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)
SPACES = {
    "Display P3": ([[0.5151, 0.2920, 0.1571], [0.2412, 0.6922, 0.0666], [-0.0011, 0.0419, 0.7841]], _SRGB_CURVE),
    "Adobe RGB": ([[0.6097, 0.2053, 0.1492], [0.3111, 0.6257, 0.0632], [0.0195, 0.0609, 0.7446]], (2.2, 1, 0, 0, 0)),
}
_AS_STORED = {
    2: lambda pixels: pixels[:, ::-1],
    3: lambda pixels: pixels[::-1, ::-1],
    4: lambda pixels: pixels[::-1],
    5: lambda pixels: pixels.swapaxes(0, 1),
    6: lambda pixels: np.rot90(pixels),
    7: lambda pixels: pixels[::-1, ::-1].swapaxes(0, 1),
    8: lambda pixels: np.rot90(pixels, -1),
}


def profile(space):
    def fixed(values):
        return b"".join(struct.pack(">i", round(value * 65536)) for value in values)

    matrix, curve = SPACES[space]
    tags = {b"wtpt": b"XYZ \0\0\0\0" + fixed([0.9642, 1, 0.8249])}
    for channel, colorant in zip([b"r", b"g", b"b"], np.transpose(matrix), strict=True):
        tags[channel + b"XYZ"] = b"XYZ \0\0\0\0" + fixed(colorant)
        tags[channel + b"TRC"] = b"para\0\0\0\0\0\3\0\0" + fixed(curve)
    table, body, start = struct.pack(">I", len(tags)), b"", 132 + 12 * len(tags)
    for name, data in tags.items():
        table += name + struct.pack(">II", start + len(body), len(data))
        body += data
    header = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()[4:128]
    return struct.pack(">I", start + len(body)) + header + table + body


def in_space(image, space):
    return ImageCms.profileToProfile(image, ImageCms.createProfile("sRGB"), io.BytesIO(profile(space)))


def heic(image, **options):
    stream = io.BytesIO()
    pillow_heif.from_pillow(image).save(stream, quality=90, enc_params={"preset": "ultrafast"}, **options)
    return stream.getvalue()


def oriented(image, orientation, format="JPEG"):
    """As a camera held that way would store the upright `image`."""
    stored = Image.fromarray(_AS_STORED.get(orientation, np.asarray)(np.asarray(image)))
    exif = Image.Exif()
    exif[0x0112] = orientation
    if format == "HEIC":
        return heic(stored, exif=exif.tobytes())
    return encoded(stored, format, exif=exif, **({"quality": 95} if format != "TIFF" else {}), speed=10)


def png_chunks(width, height, depth, data):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = struct.pack(">IIBBBBB", width, height, depth, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", data) + chunk(b"IEND", b"")


def png_16_bit(image):
    rows = (np.asarray(image).astype(np.uint16) * 257).astype(">u2")
    return png_chunks(*image.size, 16, zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows), 1))


def lossless_jpeg(image):
    """Each sample as its step from the one to the left: four bits for the step's length, then the step."""
    pixels = np.asarray(image, int)
    steps = np.diff(pixels, axis=1, prepend=np.concatenate([np.full((1, 1, 3), 128), pixels[:-1, :1]]))
    codes = {0: "0000"}
    for step in {*range(-255, 256)} - {0}:
        length = step.bit_length()
        codes[step] = f"{length:04b}{(step - (step < 0)) % 2**length:0{length}b}"
    bits = "".join(map(codes.get, steps.ravel().tolist()))
    bits += "1" * (-len(bits) % 8)
    scan = int(bits, 2).to_bytes(len(bits) // 8).replace(b"\xff", b"\xff\0")
    frame = struct.pack(">HBHHB", 17, 8, image.height, image.width, 3) + b"R\x11\0G\x11\0B\x11\0"
    table = b"\0\x1c\0" + bytes([0, 0, 0, 9, *[0] * 12, *range(9)])
    return b"\xff\xd8\xff\xc3%s\xff\xc4%s\xff\xda\0\x0c\3R\0G\0B\0\1\0\0%s\xff\xd9" % (frame, table, scan)


def dicom(image, bits=8, syntax=None, frame=None, **fields):
    dataset = pydicom.Dataset()
    dataset.SOPClassUID, dataset.PatientName = uid.VLPhotographicImageStorage, "Hidden^Name"
    pixels = np.asarray(image) if bits == 8 else np.asarray(image).astype(np.uint16) << (bits - 8)
    dataset.set_pixel_data(pixels, {"RGB": "RGB", "L": "MONOCHROME2", "P": "PALETTE COLOR"}[image.mode], bits)
    if image.mode == "P":
        for name, levels in zip(["Red", "Green", "Blue"], np.reshape(image.getpalette(), (-1, 3)).T, strict=True):
            dataset.add_new(f"{name}PaletteColorLookupTableDescriptor", "US", [len(levels), 0, 16])
            dataset.add_new(f"{name}PaletteColorLookupTableData", "OW", (levels * 257).astype("<u2").tobytes())
    if syntax == uid.RLELossless:
        dataset.compress(syntax)
    elif frame or syntax == uid.JPEG2000Lossless:
        dataset.file_meta.TransferSyntaxUID = syntax
        dataset.PixelData = encaps.encapsulate([frame or encoded(image, "JPEG2000", no_jp2=True)])
    elif syntax:
        dataset.file_meta.TransferSyntaxUID = syntax
        if syntax.is_encapsulated:
            dataset.PixelData = encaps.encapsulate([encoded(image, quality=95)])
            dataset.PhotometricInterpretation = "YBR_FULL_422"
    dataset.update(fields)
    stream = io.BytesIO()
    dataset.save_as(stream, enforce_file_format=True)
    return stream.getvalue()


def adobe_rgb_by_exif(image):
    exif = Image.Exif()
    exif[0x8769] = {0xA001: 0xFFFF, 0xA005: {1: "R03"}}
    return encoded(in_space(image, "Adobe RGB"), quality=95, exif=exif, icc_profile=None)


def display_p3_by_code(image):
    plain = Image.fromarray(np.asarray(in_space(image, "Display P3")))
    return heic(plain, color_primaries=12, transfer_characteristics=13, matrix_coefficients=6, full_range_flag=1)


def avif_with_code(image, primaries, transfer):
    data = encoded(Image.fromarray(np.asarray(image)), "AVIF", quality=90, speed=10)
    start = data.index(b"colrnclx") + 8
    return data[:start] + struct.pack(">HH", primaries, transfer) + data[start + 4 :]


FORMS = {
    "jpeg": lambda image: encoded(image, quality=95),
    "progressive": lambda image: encoded(image, quality=95, progressive=True),
    "no end marker": lambda image: encoded(image, quality=95)[:-2],
    "progressive, no end marker": lambda image: encoded(image, quality=95, progressive=True)[:-2],
    "cmyk": lambda image: encoded(image.convert("CMYK"), quality=95),
    "mpo": lambda image: encoded(image, "MPO", quality=95, save_all=True, append_images=[image.rotate(90)]),
    "malformed exif": lambda image: encoded(image, quality=95, exif=b"Exif\0\0not a TIFF header"),
    "malformed profile": lambda image: encoded(image, quality=95, icc_profile=b"not a profile"),
    "heic": heic,
    "avif": lambda image: encoded(image, "AVIF", quality=90, speed=10),
    "png": lambda image: encoded(image, "PNG", compress_level=1),
    "png alpha": lambda image: encoded(image.convert("RGBA"), "PNG", compress_level=1),
    "png palette": lambda image: encoded(image.quantize(kmeans=3), "PNG", compress_level=1),
    "png 16-bit": png_16_bit,
    "webp": lambda image: encoded(image, "WEBP", quality=95, method=0),
    "tiff": lambda image: encoded(image, "TIFF"),
    "tiff lzw": lambda image: encoded(image, "TIFF", compression="tiff_lzw"),
    "bmp": lambda image: encoded(image, "BMP"),
    "dicom": dicom,
    "dicom 12-bit": lambda image: dicom(image, bits=12),
    "dicom palette": lambda image: dicom(image.quantize(kmeans=3)),
    "dicom jpeg": lambda image: dicom(image, syntax=uid.JPEGBaseline8Bit),
    "dicom jpeg 2000": lambda image: dicom(image, syntax=uid.JPEG2000Lossless),
    "dicom lossless jpeg": lambda image: dicom(image, syntax=uid.JPEGLosslessSV1, frame=lossless_jpeg(image)),
    "dicom jpeg as rgb": lambda image: dicom(
        image, syntax=uid.JPEGBaseline8Bit, frame=encoded(image, quality=95, keep_rgb=True)
    ),
    "dicom rle": lambda image: dicom(image, syntax=uid.RLELossless),
    "dicom profile": lambda image: dicom(in_space(image, "Adobe RGB"), ICCProfile=profile("Adobe RGB")),
    "display p3": lambda image: encoded(in_space(image, "Display P3"), quality=95, icc_profile=profile("Display P3")),
    "display p3 heic": lambda image: heic(in_space(image, "Display P3"), icc_profile=profile("Display P3")),
    "display p3 by code": display_p3_by_code,
    "display p3 avif": lambda image: avif_with_code(in_space(image, "Display P3"), 12, 13),
    "adobe rgb": lambda image: encoded(in_space(image, "Adobe RGB"), "PNG", icc_profile=profile("Adobe RGB")),
    "adobe rgb by exif": adobe_rgb_by_exif,
}
