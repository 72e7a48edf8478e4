"""Publishing, against a mock Hub on loopback."""

import os
import shutil
from types import SimpleNamespace

import pytest
from huggingface_hub import constants
from huggingface_hub.utils._xet import abort_xet_session

from cervix_models.base.stages import FOLDERS
from cervix_models.cli import main
from cervix_models.publishing import retrying, upload
from cervix_models.publishing.export import marker
from tests.mock_hub import DROP, READ_TOKEN, WRITE_TOKEN, mock_hub
from tests.snippets import WITHOUT_PACKAGE, run_python

VIA = ("model", "owner/via")


@pytest.fixture
def files():
    """What the export holds: small stand-ins, which a test may change."""
    return {
        name: {
            marker(name): "code",
            "README.md": "---\ntags: [a]\n---\n",
            "model.safetensors": name,
            "metrics.json": "",
        }
        for name in ("encoder", "via", "space")
    }


@pytest.fixture
def transfer():
    """How large files travel. Xet is the library's default."""
    return "xet"


by_lfs = pytest.mark.parametrize("transfer", ["lfs"])  # the mock keeps only what comes this way
SENDING = {"lfs": ["PUT /blobs"], "xet": ["xet-write-token", "/xorbs/", "v1/shards"]}


@pytest.fixture
def hub(tmp_path_factory, monkeypatch, files, transfer):
    def export(target, models, namespace):
        for name, contents in files.items():
            for file, text in contents.items():
                (target / name / file).parent.mkdir(parents=True, exist_ok=True)
                (target / name / file).write_text(text)
        return {name: list(contents) for name, contents in files.items()}

    blobs = tmp_path_factory.mktemp("blobs")
    with mock_hub(blobs) as hub:
        monkeypatch.setattr(constants, "ENDPOINT", hub.url)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", transfer != "xet")
        # Without hf_xet's own tries, every fault reaches ours.
        for name, value in {"CACHE": blobs / "xet", "TELEMETRY_ENABLED": 0, "CLIENT_RETRY_MAX_ATTEMPTS": 0}.items():
            monkeypatch.setenv(f"HF_XET_{name}", str(value))
        monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(blobs / "no-token"))
        monkeypatch.setenv("HF_TOKEN", WRITE_TOKEN)
        monkeypatch.setattr(retrying, "WAITS", (0, 0, 0))
        monkeypatch.setattr(upload, "export", export)
        abort_xet_session()  # so that the next one reads those settings
        yield hub
        abort_xet_session()
    shutil.rmtree(blobs)


def publish(*options):
    return main(["hub", "publish", "owner", *options])


def assert_complete(hub, files, private=True):
    """One commit on top of the Hub's own, whatever happened on the way."""
    [collection] = hub.collections.values()
    assert [(item["type"], item["id"]) for item in collection["items"]] == list(hub.repositories)
    assert collection["private"] is private
    for repository, contents in zip(hub.repositories.values(), files.values(), strict=True):
        assert repository.files.keys() == {".gitattributes", *contents}
        assert repository.private is private and len(repository.commits) == 2


@pytest.mark.parametrize("transfer", SENDING)
def test_is_private_until_asked_and_sends_nothing_twice(hub, files, transfer):
    assert publish() == 0
    assert bool(hub.shards) == (transfer == "xet")
    assert_complete(hub, files)
    hub.requests.clear()
    assert publish() == 0
    assert_complete(hub, files)
    assert publish("--public", "--with-history") == 0
    assert_complete(hub, files, private=False)
    assert not [request for request in hub.requests if "/blobs/" in request or "/xorbs/" in request]


def test_a_dry_run_lists_every_file_and_needs_no_hub(hub, files, monkeypatch, capsys):
    monkeypatch.delenv("HF_TOKEN")
    assert publish("--dry-run") == 0
    listing = capsys.readouterr().out
    assert "owner/via (private model)" in listing and listing.count("model.safetensors") == len(files)
    assert not hub.requests


@pytest.mark.parametrize(
    ("token", "advice"), [("", "needs a token"), ("hf_expired", "did not accept"), (READ_TOKEN, "may not write")]
)
def test_a_bad_token_is_explained(token, advice, hub, monkeypatch, capsys):
    monkeypatch.setenv("HF_TOKEN", token)
    assert publish() == 2
    error = capsys.readouterr().err
    assert advice in error and not hub.repositories and not (token and token in error)


@pytest.mark.parametrize("transfer", SENDING)
@pytest.mark.parametrize("fault", [429, DROP])
def test_rides_out_a_passing_fault_at_every_step(fault, transfer, hub, files, monkeypatch):
    monkeypatch.setattr(retrying, "WAITS", (0,) * 7)  # one repository meets all of these
    for request in ("whoami", "repos/create", "validate-yaml", "preupload", *SENDING[transfer], "/commit/", "/items"):
        hub.fail(request, fault)
    assert publish() == 0
    assert not hub.faults
    assert_complete(hub, files)


@pytest.mark.parametrize(
    ("transfer", "request_", "faults", "advice"),
    [
        ("lfs", "via/commit", [429] * 4, "limiting requests"),
        ("lfs", "via/commit", [DROP] * 4, "exchange with the Hub failed"),
        ("lfs", "via/preupload", [401], "did not accept"),
        ("lfs", "PUT /blobs", [None, 403], "may not write"),
        ("lfs", "repos/create", [None, 402], "paid plan"),
        ("xet", "via/xet-write-token", [401], "did not accept"),
        ("xet", "via/xet-write-token", [429] * 4, "limiting requests"),
        ("xet", "/xorbs/", [None, 403], "may not write"),
        ("xet", "v1/shards", [None, 402], "paid plan"),
        ("xet", "v1/shards", [None, *[DROP] * 4], "exchange with the Hub failed"),
    ],
)
def test_goes_on_after_an_interruption(request_, faults, advice, hub, files, capsys):
    hub.fail(request_, *faults)
    assert publish() == 2
    assert advice in capsys.readouterr().err and len(hub.repositories["model", "owner/encoder"].commits) == 2
    assert publish() == 0
    assert_complete(hub, files)


@pytest.mark.parametrize(
    ("private", "held", "advice"), [(True, "thesis.pdf", "something else"), (False, marker("via"), "already public")]
)
def test_leaves_a_foreign_or_public_repository_alone(private, held, advice, hub, capsys):
    hub.add(*VIA, private, {held: b"theirs"})
    assert publish() == 2
    assert advice in capsys.readouterr().err
    assert all(request.startswith("GET") for request in hub.requests)


def test_an_account_that_cannot_host_a_space_gets_the_models_and_the_collection(hub, files, capsys):
    hub.hosts_spaces = False
    for _ in range(2):
        assert publish() == 0
        assert "the Space is not" in capsys.readouterr().err
        assert_complete(hub, {name: files[name] for name in ("encoder", "via")})
    hub.hosts_spaces = True
    assert publish() == 0
    assert_complete(hub, files)


@pytest.mark.parametrize(
    ("headers", "waits"),
    [
        ({"RateLimit": '"api";r=0;t=55'}, [56]),
        ({"RateLimit": '"api";r=400;t=55', "Retry-After": "7"}, [7]),  # another limit was reached
        ({"Retry-After": "3600"}, []),
    ],
)
def test_waits_as_long_as_a_rate_limit_says(headers, waits, hub, monkeypatch, capsys):
    slept, hub.fault_headers = [], headers
    monkeypatch.setattr(retrying, "time", SimpleNamespace(sleep=slept.append))
    hub.fail("repos/create", 429)
    assert publish() == (0 if waits else 2)
    assert slept == waits and (waits or "61 minutes" in capsys.readouterr().err)


@pytest.mark.parametrize("typed", [None, "", "no", "Yes"])
def test_asks_before_a_private_history_becomes_public(typed, hub, files, monkeypatch, capsys):
    assert publish() == 0
    asked = []
    monkeypatch.setattr("sys.stdin.isatty", lambda: typed is not None)
    monkeypatch.setattr("builtins.input", lambda question: asked.append(question) or typed)
    hub.requests.clear()
    assert publish("--public") == (0 if typed == "Yes" else 2)
    assert "owner/via: 2 commits" in (asked[0] if asked else capsys.readouterr().err)
    assert_complete(hub, files, private=typed != "Yes")
    assert typed == "Yes" or all(request.startswith("GET") for request in hub.requests)


def test_new_repositories_become_public_unasked(hub, files):
    assert publish("--public") == publish("--public") == 0
    assert_complete(hub, files, private=False)


def test_an_interrupted_public_upload_goes_on_unasked(hub, files):
    hub.fail("via/commit", *[429] * 4)
    assert (publish("--public"), publish("--public")) == (2, 0)
    assert_complete(hub, files, private=False)


@by_lfs
def test_new_weights_take_old_figures_away(hub, files):
    assert publish() == 0
    files["via"]["model.safetensors"] = "new"
    del files["via"]["metrics.json"]
    assert publish() == 0
    assert hub.read(*VIA, "model.safetensors") == b"new" and "metrics.json" not in hub.repositories[VIA].files


def test_a_namespace_is_one_name(hub, capsys):
    assert main(["hub", "publish", "owner/via"]) == 2
    assert "not a Hub namespace" in capsys.readouterr().err and not hub.requests


LOAD_BY_ID = """
import json, os
from transformers import AutoImageProcessor, AutoModelForImageClassification as Auto

def load(name, **options):
    options |= {"cache_dir": "cache", "trust_remote_code": REMOTE}
    model, processor = Auto.from_pretrained(name, **options), AutoImageProcessor.from_pretrained(name, **options)
    assert type(model).__module__.startswith("transformers_modules" if REMOTE else "cervix_models")
    return model.config.id2label[model(**processor("photo.jpg")).logits.argmax().item()]

for refused in ({"revision": FIRST}, {"revision": FIRST, "token": TOKEN, "local_files_only": True}):
    try:
        load("owner/via", **refused)
    except OSError:
        continue
    raise SystemExit(f"Loaded with {refused}")
labels = [load("owner/via", token=TOKEN, revision=FIRST), load("owner/via", revision=FIRST, local_files_only=True)]
"""
LOAD_SCREENER = """
from cervix_models import Screener
hub = {"cache_dir": "cache", "revision": FIRST}
reports = [Screener.from_pretrained("exported", via="owner/via", token=TOKEN, **hub)("photo.jpg")]
reports.append(Screener.from_pretrained("exported", via="owner/via", local_files_only=True, **hub)("photo.jpg"))
hub = {"cache_dir": "cache", "revision": "main"}
assert Screener.from_pretrained("owner", via="exported/via", token=TOKEN, **hub)("photo.jpg") == reports[0]
labels += [report.via.reading if report.via else "not_assessed" for report in reports]
"""


@by_lfs
def test_the_real_models_load_back_by_id(hub, workplace, exported, monkeypatch, pipelines):
    def linked_export(target, models, namespace):
        shutil.copytree(exported, target, copy_function=os.link, dirs_exist_ok=True)
        return {
            name: [path.relative_to(target / name).as_posix() for path in (target / name).rglob("*") if path.is_file()]
            for name in [*FOLDERS.values(), "space"]
        }

    monkeypatch.setattr(upload, "export", linked_export)
    assert publish() == 0
    assert len(hub.repositories) == 7
    # Only a load that honours `revision` gets past this later commit.
    via = hub.repositories[VIA]
    first = via.at("main")[0]
    via.commit({"config.json": hub.store(b"broken")})

    online = {"HF_HUB_OFFLINE": "0", "HF_ENDPOINT": hub.url, "HF_HUB_DISABLE_XET": "1"}
    for remote, start, more in ((True, WITHOUT_PACKAGE, ""), (False, "import cervix_models.models\n", LOAD_SCREENER)):
        (folder := workplace / f"remote-{remote}").mkdir()
        for name in ("photo.jpg", "exported"):
            (folder / name).symlink_to(workplace / name)
        settings = f"REMOTE, FIRST, TOKEN = {(remote, first, READ_TOKEN)}\n"
        labels = run_python(start + settings + LOAD_BY_ID + more + "print(json.dumps(labels))", folder, **online)
        assert set(labels) == {pipelines("via")("photo.jpg")[0]["label"]}
        assert (folder / "cache/models--owner--via").is_dir() and not list(folder.glob("hf/hub/models--*"))
    # The encoder's for `Screener`, and that of the one model which was loaded alone.
    fetched = {path.parts[-4] for path in folder.glob("cache/*/snapshots/*/base.safetensors")}
    assert fetched == {"models--owner--encoder", "models--owner--via"}
