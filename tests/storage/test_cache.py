import numpy as np
import pytest

from cervix_models.storage.cache import cached

TENSORS = {"levels": np.arange(20_000).astype(np.int8), "step": np.linspace(1, 2, 8, dtype=np.float32)}


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[:5000] + bytes(4096) + content[9096:],
        lambda content: content[:-100],
        lambda content: b"",
        lambda content: content.replace(b'"I8"', b'"U8"'),
        lambda content: content.replace(b'"step"', b'"stem"'),
    ],
)
def test_an_entry_is_derived_once_and_again_when_damaged(damage, tmp_path, monkeypatch):
    monkeypatch.setenv("CERVIX_CACHE", str(tmp_path))
    calls = []

    def read():
        np.testing.assert_equal(cached("entry", lambda: calls.append(1) or TENSORS), TENSORS)
        return len(calls)

    assert (read(), read()) == (1, 1)
    (entry,) = tmp_path.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert (read(), read()) == (2, 2)
