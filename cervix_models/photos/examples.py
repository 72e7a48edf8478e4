"""`cervix examples`: a few photographs from AnnoCerv, with the credit that their licence asks for."""

from http.client import HTTPException
from pathlib import Path
from urllib.parse import quote
from urllib.request import urlopen

from cervix_models.base.errors import CervixError
from cervix_models.base.files import atomic_write
from cervix_models.photos.reading import read_photo
from cervix_models.photos.refusals import MAX_BYTES, PhotoError

COMMIT = "32bc813d471a536d38409f84ad93021d2937353e"
ORIGIN = f"https://raw.githubusercontent.com/iclx/AnnoCerv/{COMMIT}"
FILES = (
    *(f"dataset/Case {case}/C{case}Aceto (1).jpg" for case in (10, 11, 12, 16)),
    "dataset/Case 11/C11Iod (1).jpg",
)
CREDIT = (
    "The photographs C10Aceto, C11Aceto, C12Aceto, C16Aceto and C11Iod are from AnnoCerv "
    f"(https://github.com/iclx/AnnoCerv, commit {COMMIT}), by its authors, under CC BY 4.0 "
    "(https://creativecommons.org/licenses/by/4.0/). The files are unchanged.\n"
)


def download_examples(folder: Path, origin: str = ORIGIN) -> None:
    """Files already in `folder` are kept, so running it again fetches only what is missing."""
    if not origin.startswith(("https://", "http://")):
        raise CervixError(f"{origin} is not a web address. Give one that starts with https://.")
    for file in FILES:
        if not (target := folder / Path(file).name).exists():
            photograph = _fetch(f"{origin.rstrip('/')}/{quote(file)}")
            folder.mkdir(parents=True, exist_ok=True)
            _add_credit(folder / "CREDITS.txt")
            with atomic_write(target) as partial:
                partial.write_bytes(photograph)
    _add_credit(folder / "CREDITS.txt")


def _fetch(url: str) -> bytes:
    try:
        with urlopen(url, timeout=60) as response:
            data = response.read(MAX_BYTES + 1)
        read_photo(data)
    except (OSError, HTTPException) as error:
        raise CervixError(f"Could not download {url}: {error}. Check the connection and try again.") from error
    except PhotoError as error:
        raise CervixError(f"{url} did not give a whole photograph. Check the connection and try again.") from error
    return data


def _add_credit(path: Path) -> None:
    earlier = path.read_bytes() if path.exists() else b""
    if CREDIT.encode() not in earlier:
        with atomic_write(path) as partial:
            partial.write_bytes(earlier + b"\n" * bool(earlier) + CREDIT.encode())
