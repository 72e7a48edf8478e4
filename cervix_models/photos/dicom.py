"""DICOM photographs."""

import io

import numpy as np
from PIL import Image

from cervix_models.photos.decoding import (
    WholeFile,
    decode_opened,
    room_for,
)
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
    if syntax in uid.MPEGTransferSyntaxes or not pixels.get_decoder(syntax).is_available:
        raise refusal("unsupported")
    if syntax in (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEG2000, uid.JPEG2000Lossless):
        frame = encaps.get_frame(dicom.PixelData, 0, number_of_frames=1)
        image: Image.Image = Image.open(WholeFile(frame), formats=["JPEG", "JPEG2000"])
        if image.size != (dicom.Columns, dicom.Rows):
            raise refusal("damaged")
        if image.format == "JPEG" and dicom.PhotometricInterpretation.startswith("YBR"):
            image.info["icc_profile"] = dicom.get("ICCProfile") or image.info.get("icc_profile")
            return decode_opened(image, side)
    with room_for((dicom.Columns, dicom.Rows)):
        array, bits = dicom.pixel_array, dicom.BitsStored
        if dicom.PhotometricInterpretation == "PALETTE COLOR":
            array, bits = pixels.apply_color_lut(array, dicom)[..., :3], dicom.RedPaletteColorLookupTableDescriptor[2]
        image = Image.fromarray((array >> (bits - 8)).astype(np.uint8) if bits > 8 else array)
        image.info["icc_profile"] = dicom.get("ICCProfile")
        return develop(image, side)
