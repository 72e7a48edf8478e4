import io
from types import SimpleNamespace

import pytest

from cervix_models.runtime import cores, sessions
from cervix_models.runtime.sessions import CPU, CUDA


@pytest.mark.parametrize(("starts_on", "chosen"), [([CUDA, CPU], [CUDA]), ([CPU], [])])
def test_cuda_is_preloaded_and_is_chosen_only_if_a_session_starts_on_it(starts_on, chosen, monkeypatch, capsys):
    calls = []

    def session(model, providers):
        calls.append("session")
        print("A provider's complaint")
        return SimpleNamespace(get_providers=lambda: starts_on)

    runtime = SimpleNamespace(
        get_available_providers=lambda: [CUDA, CPU],
        preload_dlls=lambda: calls.append("preload"),
        InferenceSession=session,
    )
    monkeypatch.setattr(sessions, "onnxruntime", runtime)
    assert sessions.gpu_providers.__wrapped__() == chosen
    assert calls == ["preload", "session"] and not capsys.readouterr().out


def test_threads_follow_a_containers_quota(monkeypatch):
    """Two cores' worth of time on a host with 64, as on a Space."""
    monkeypatch.setattr("os.cpu_count", lambda: 64)
    monkeypatch.setattr("os.sched_getaffinity", lambda pid: set(range(64)), raising=False)
    with monkeypatch.context() as container:
        container.setattr("os.path.exists", lambda path: path == "/sys/fs/cgroup/cpu.max")
        container.setattr("builtins.open", lambda *_, **__: io.StringIO("200000 100000\n"))
        count = cores.core_count.__wrapped__()
    assert count == 2
