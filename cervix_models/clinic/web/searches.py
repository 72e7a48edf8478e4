"""Recent searches, in memory only. A results page has an address for Back to return to, and no name in it."""

import secrets
import threading

MOST = 500


class Searches:
    def __init__(self) -> None:
        self._queries: dict[tuple[str, str], str] = {}
        self._lock = threading.Lock()

    def remember(self, account: str, query: str) -> str:
        token = secrets.token_hex(8)
        with self._lock:
            self._queries[account, token] = query
            if len(self._queries) > MOST:
                del self._queries[next(iter(self._queries))]
        return token

    def recall(self, account: str, token: str) -> str:
        return self._queries.get((account, token), "")
