"""Listening on a port, for the page and the clinic alike."""

import socket
import webbrowser
from threading import Thread

from cervix_models.base.errors import CervixError


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise CervixError(f"Cannot listen on {host}, port {port}: {error}. Choose another --port or --host.") from error
    # asyncio sets this only on sockets that it made. Without it each small answer can wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket, host: str, scheme: str = "http") -> str:
    name = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"{scheme}://{name}:{listener.getsockname()[1]}"


def show_in_browser(address: str) -> None:
    Thread(target=webbrowser.open, args=[address], daemon=True).start()
