"""DICOM photographs."""

import io

import numpy as np
from PIL import Image

from cervix_models.photos.decoding import END_OF_JPEG, WholeFile, decode_jpeg, room_for
from cervix_models.photos.developing import develop
from cervix_models.photos.photo import Photo
from cervix_models.photos.refusals import check_size, refusal


def decode_dicom(data: bytes, side: int) -> Photo:
    import pydicom
    from pydicom import encaps, pixels, uid

    # pydicom inflates such a file whole, before any size can be checked.
    if uid.DeflatedExplicitVRLittleEndian.encode() in data:
        raise refusal("unsupported")
    dicom = pydicom.dcmread(io.BytesIO(data))
    if "Rows" not in dicom:
        raise refusal("not_a_picture" if "SOPClassUID" in dicom else "damaged")
    check_size((dicom.Columns, dicom.Rows))
    if dicom.PhotometricInterpretation.startswith("MONOCHROME"):
        raise refusal("greyscale")
    if int(dicom.get("NumberOfFrames") or 1) > 1:
        raise refusal("several_frames")
    syntax = dicom.file_meta.TransferSyntaxUID
    try:
        if not pixels.get_decoder(syntax).is_available:
            raise refusal("unsupported")
    except NotImplementedError:  # video, JPEG XL, and makers' own
        raise refusal("unsupported") from None
    if syntax.is_encapsulated and syntax != uid.RLELossless:
        frame = encaps.get_frame(dicom.PixelData, 0, number_of_frames=1)
        if _stated_size(frame, syntax in uid.JPEG2000TransferSyntaxes) != (dicom.Columns, dicom.Rows):
            raise refusal("damaged")
        lossy = syntax in (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
        if lossy and dicom.BitsStored == 8 and dicom.PhotometricInterpretation.startswith("YBR"):
            return decode_jpeg(frame, side, dicom.get("ICCProfile"))
        if not frame.rstrip(b"\0\xff").endswith(END_OF_JPEG):  # the lossless decoder would invent the missing rows
            raise refusal("damaged")
    with room_for((dicom.Columns, dicom.Rows)):
        array, bits = dicom.pixel_array, dicom.BitsStored
        if dicom.PhotometricInterpretation == "PALETTE COLOR":
            array, bits = pixels.apply_color_lut(array, dicom)[..., :3], dicom.RedPaletteColorLookupTableDescriptor[2]
        image = Image.fromarray((array >> (bits - 8)).astype(np.uint8) if bits > 8 else array)
        image.info["icc_profile"] = dicom.get("ICCProfile")
        return develop(image, side)


def _stated_size(frame: bytes, is_jpeg_2000: bool) -> tuple[int, int]:
    """What the decoder would allocate, whatever the DICOM header says."""
    if is_jpeg_2000:
        return Image.open(WholeFile(frame), formats=["JPEG2000"]).size
    import libjpeg

    stated = libjpeg.get_parameters(frame)
    return int(stated["columns"]), int(stated["rows"])
