"""`cervix hub publish`: a fresh export, sent to the Hub with one commit for each repository."""

import logging
import re
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, get_token
from huggingface_hub.errors import HfHubHTTPError, RepositoryNotFoundError
from huggingface_hub.utils import httpx

from cervix_models.base.errors import CervixError
from cervix_models.base.version import __version__
from cervix_models.publishing.export import MEASURED, SPACE, export, marker
from cervix_models.storage.locating import Source

SPACE_NAME = "cervix-screening"
COLLECTION = "Cervical screening models"
STARTER_FILES = {".gitattributes", "README.md"}  # what the Hub puts in a new repository
WAITS = (1, 4, 15)  # seconds before each further try
LONGEST_WAIT = 300
_ADVICE = {
    401: "The Hub did not accept the token. Run `hf auth login` with a token that may write.",
    402: "The Hub wants a paid plan for this. Hosting a Space may need one.",
    403: "The token may not write to this namespace. Use a write token of its owner, or another namespace.",
    429: "The Hub is limiting requests. Wait a few minutes.",
}

Result = TypeVar("Result")


@dataclass(frozen=True)
class Repository:
    id: str
    kind: str
    folder: Path
    files: list[str]


def publish(namespace: str, models: Source = None, public: bool = False, dry_run: bool = False) -> None:
    if not re.fullmatch(r"\w+(-\w+)*", namespace, re.ASCII):
        raise CervixError(f"{namespace!r} is not a Hub namespace. Give the name of a user or an organisation alone.")
    api = HfApi()
    if not dry_run:
        if not get_token():
            raise CervixError("Publishing needs a token that may write. Run `hf auth login`, or set HF_TOKEN.")
        _call(api.whoami)
    with tempfile.TemporaryDirectory(prefix="cervix-publish-") as scratch:
        repositories = [
            Repository(f"{namespace}/{SPACE_NAME}", "space", Path(scratch, name), files)
            if name == SPACE
            else Repository(f"{namespace}/{name}", "model", Path(scratch, name), files)
            for name, files in export(Path(scratch), models, namespace).items()
        ]
        if dry_run:
            _describe(repositories, public)
        else:
            upload(api, namespace, repositories, public)


def _describe(repositories: list[Repository], public: bool) -> None:
    visibility = "public" if public else "private"
    for repository in repositories:
        print(f"{repository.id} ({visibility} {repository.kind})")
        for file in repository.files:
            print(f"  {(repository.folder / file).stat().st_size:>12,} {file}")
    print(f'These would form the {visibility} collection "{COLLECTION}". Nothing was sent.')


def upload(api: HfApi, namespace: str, repositories: list[Repository], public: bool) -> None:
    """Every step may be repeated: what the Hub already has is not sent again."""
    held = [_call(_held_files, api, repository, public) for repository in repositories]
    for repository, files in zip(repositories, held, strict=True):
        print(_call(_send, api, repository, files, public), flush=True)
    print(_call(_collect, api, namespace, repositories, public))


def _held_files(api: HfApi, repository: Repository, public: bool) -> set[str]:
    """What the repository holds now. One that should not be written to stops everything before the first upload."""
    try:
        info: Any = api.repo_info(repository.id, repo_type=repository.kind)
    except RepositoryNotFoundError:
        return set()
    files = {file.rfilename for file in info.siblings or []}
    if files - STARTER_FILES and marker(repository.folder.name) not in files:
        raise CervixError(f"{repository.id} holds something else. Rename it, or publish to another namespace.")
    if not info.private and not public:
        raise CervixError(f"{repository.id} is already public. Add --public to update it, or make it private first.")
    return files


def _send(api: HfApi, repository: Repository, held: set[str], public: bool) -> str:
    sdk = "gradio" if repository.kind == "space" else None
    url = api.create_repo(repository.id, repo_type=repository.kind, private=True, exist_ok=True, space_sdk=sdk)
    stale = sorted(held.intersection(MEASURED).difference(repository.files))
    operations: list[Any] = [CommitOperationAdd(file, repository.folder / file) for file in repository.files]
    operations += map(CommitOperationDelete, stale)
    api.create_commit(
        repository.id, operations, repo_type=repository.kind, commit_message=f"Publish cervix-models {__version__}"
    )
    if public:
        api.update_repo_settings(repository.id, repo_type=repository.kind, private=False)
    return str(url)


def _collect(api: HfApi, namespace: str, repositories: list[Repository], public: bool) -> str:
    description = "Explainable reports on cervical screening (VIA) photographs. Research tools, not medical devices."
    collection = api.create_collection(
        COLLECTION, namespace=namespace, description=description, private=not public, exists_ok=True
    )
    for repository in repositories:
        api.add_collection_item(collection.slug, repository.id, repository.kind, exists_ok=True)  # type: ignore[arg-type]
    if public and collection.private:
        api.update_collection_metadata(collection.slug, private=False)
    return collection.url


def _call(step: Callable[..., Result], *arguments: Any) -> Result:
    """Try again after a rate limit, a server error or a dropped connection. The library does so only for some calls."""
    waits = list(WAITS)
    while True:
        try:
            return step(*arguments)
        except (httpx.HTTPError, HfHubHTTPError, RuntimeError) as error:
            cause = error.__cause__ if isinstance(error, RuntimeError) else error  # a large file's failure is wrapped
            if not isinstance(cause, httpx.HTTPError | HfHubHTTPError):
                raise
            response = getattr(cause, "response", None)
            status = response.status_code if response is not None else None
            if not waits or not (status is None or status == 429 or status >= 500):
                advice = _ADVICE.get(status or 0, f"The exchange with the Hub failed: {cause}")
                raise CervixError(f"{advice} Then run the same command again: it goes on where it stopped.") from error
            asked = response.headers.get("Retry-After", "") if response is not None else ""
            wait = max(waits.pop(0), min(int(asked), LONGEST_WAIT) if asked.isdigit() else 0)
            logging.getLogger("cervix_models").warning("The Hub is busy or out of reach. Trying again in %s s.", wait)
            time.sleep(wait)
