"""A real nginx in front of the clinic."""

import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")


@contextmanager
def nginx(folder, authority, upstream):
    """Set up as docs/clinic.md says. Yields its port."""
    (folder / "server.pem").write_text(authority.issue(["127.0.0.1"]))
    scratch = "".join(f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    with socket.socket() as reserved:  # bound but not listening, so that no one else takes the port
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        (folder / "nginx.conf").write_text(
            f"""daemon off; master_process off; pid nginx.pid; events {{}}
            http {{ access_log off; {scratch} server {{
                listen 127.0.0.1:{port} ssl http2; ssl_certificate server.pem; ssl_certificate_key server.pem;
                client_max_body_size 101m; location / {{ proxy_pass {upstream}; }}
            }} }}"""
        )
        command = [NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        with subprocess.Popen(command, cwd=folder) as process:
            try:
                while not (folder / "nginx.pid").exists():
                    assert process.poll() is None
                    time.sleep(0.05)
                yield port
            finally:
                process.kill()
