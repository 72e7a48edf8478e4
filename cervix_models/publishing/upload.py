"""`cervix hub publish`: a fresh export, sent to the Hub with one commit for each repository."""

import re
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, get_token
from huggingface_hub.errors import RepositoryNotFoundError

from cervix_models.base.errors import CervixError
from cervix_models.base.version import __version__
from cervix_models.publishing.export import SOMETIMES_WRITTEN, SPACE, export, marker
from cervix_models.publishing.retrying import HubFailure, call
from cervix_models.storage.locating import Source

SPACE_NAME = "cervix-screening"
COLLECTION = "Cervical screening models"
STARTER_FILES = {".gitattributes", "README.md"}  # what the Hub puts in a new repository
PAYMENT_REQUIRED = 402


@dataclass(frozen=True)
class Repository:
    id: str
    kind: str
    folder: Path
    files: list[str]


def publish(
    namespace: str, models: Source = None, public: bool = False, dry_run: bool = False, with_history: bool = False
) -> None:
    if not re.fullmatch(r"\w+(-\w+)*", namespace, re.ASCII):
        raise CervixError(f"{namespace!r} is not a Hub namespace. Give the name of a user or an organisation alone.")
    api = HfApi()
    if not dry_run:
        if not get_token():
            raise CervixError("Publishing needs a token that may write. Run `hf auth login`, or set HF_TOKEN.")
        call(api.whoami)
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
            upload(api, namespace, repositories, public, with_history)


def _describe(repositories: list[Repository], public: bool) -> None:
    visibility = "public" if public else "private"
    for repository in repositories:
        print(f"{repository.id} ({visibility} {repository.kind})")
        for file in repository.files:
            print(f"  {(repository.folder / file).stat().st_size:>12,} {file}")
    print(f'These would form the {visibility} collection "{COLLECTION}". Nothing was sent.')


def upload(api: HfApi, namespace: str, repositories: list[Repository], public: bool, with_history: bool) -> None:
    """Every step may be repeated: what the Hub already has is not sent again."""
    found = {repository.id: call(_checked_info, api, repository, public) for repository in repositories}
    hidden = [repository for repository in repositories if (info := found[repository.id]) and info.private]
    if public and hidden and not with_history:
        _ask_to_expose(api, hidden)

    def send(repository: Repository) -> None:
        print(call(_send, api, repository, _files(found[repository.id]), public), flush=True)

    # The Space comes after the collection, since many accounts cannot host one.
    models, spaces = ([each for each in repositories if each.kind == kind] for kind in ("model", "space"))
    for model in models:
        send(model)
    print(call(_collect, api, namespace, models, public), flush=True)
    try:
        for space in spaces:
            send(space)
    except HubFailure as failure:
        if failure.status != PAYMENT_REQUIRED:
            raise
        print(
            "The models and their collection are published, and the Space is not: the Hub wants a paid plan to host "
            "it. With one, run the same command again.",
            file=sys.stderr,
        )
    else:
        call(_collect, api, namespace, spaces, public)


def _files(info: Any) -> set[str]:
    return {file.rfilename for file in info.siblings or []} if info else set()


def _checked_info(api: HfApi, repository: Repository, public: bool) -> Any:
    """None if it is not there yet. One that should not be written to stops everything before the first upload."""
    try:
        info = api.repo_info(repository.id, repo_type=repository.kind)
    except RepositoryNotFoundError:
        return None
    if (files := _files(info)) - STARTER_FILES and marker(repository.folder.name) not in files:
        raise CervixError(f"{repository.id} holds something else. Rename it, or publish to another namespace.")
    if not info.private and not public:
        raise CervixError(f"{repository.id} is already public. Add --public to update it, or make it private first.")
    return info


def _ask_to_expose(api: HfApi, repositories: list[Repository]) -> None:
    """An earlier commit may hold a clinic's adapted weights, or a file that was deleted since."""
    lines = ["These are private. Making them public shows every earlier commit, branch and discussion to anyone:"]
    for each in repositories:
        commits = call(partial(api.list_repo_commits, each.id, repo_type=each.kind))
        lines.append(f"  {each.id}: {len(commits)} commit{'s' * (len(commits) != 1)} on main")
    warning = "\n".join(lines)
    if sys.stdin.isatty():
        with suppress(EOFError):
            if input(f"{warning}\nType yes to go on: ").strip().lower() == "yes":
                return
        raise CervixError("Nothing was sent. To start without a history, publish to another namespace.")
    raise CervixError(f"{warning}\nNothing was sent. Add --with-history to agree, or publish to another namespace.")


def _send(api: HfApi, repository: Repository, held: set[str], public: bool) -> str:
    sdk = "gradio" if repository.kind == "space" else None
    # A new one has no history to hide. If it began private, a second run after a failure would have to ask.
    url = api.create_repo(repository.id, repo_type=repository.kind, private=not public, exist_ok=True, space_sdk=sdk)
    stale = sorted(held.intersection(SOMETIMES_WRITTEN).difference(repository.files))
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
