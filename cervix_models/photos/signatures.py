"""A picture's format, by its content."""

import re

SIGNATURE_BYTES = 132
_SIGNATURES = {
    "DICOM": rb".{128}DICM",  # first, because its preamble may imitate a TIFF
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "WEBP": rb"RIFF....WEBP",
    "RAW": rb"II\*\0....CR|....ftypcrx |FUJIFILMCCD-RAW|IIR[OS]\x08\0|IIU\0",  # those that are not plain TIFF
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "BMP": rb"BM.{13}\0\0\0",
    "AVIF": rb"....ftyp(....){0,6}avi[fs]",
    "HEIC": rb"....ftyp(hei[cxms]|hev[cxms]|m[is]f1)",
}


def picture_format(data: bytes) -> str | None:
    """The format that a file's first `SIGNATURE_BYTES` announce, if it is a known one."""
    return next((name for name, signature in _SIGNATURES.items() if re.match(signature, data, re.DOTALL)), None)
