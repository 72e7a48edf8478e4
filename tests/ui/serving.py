import threading
from contextlib import contextmanager

import httpx

from cervix_models.serving import listen
from cervix_models.ui.server import web_server


@contextmanager
def in_this_process(application):
    server = web_server(application)
    with listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            with httpx.Client(base_url=f"http://127.0.0.1:{listener.getsockname()[1]}", timeout=60) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()
