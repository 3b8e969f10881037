"""Posts the news of help requests to a URL, from a thread of its own."""

import json
import logging
import threading
import time
from base64 import b64encode
from contextlib import suppress
from http.client import HTTPException
from queue import Full, Queue
from urllib.parse import unquote, urlsplit
from urllib.request import Request, urlopen

from appliance.cycle.news import Event

_TIMEOUT_S = 5.0
_PAUSES_S = (0.0, 0.5, 5.0, 30.0)  # before each attempt
_LONGEST_BACKLOG = 100
_log = logging.getLogger(__name__)


class Webhook:
    """A listener. The URL can hold a secret, so it is never logged."""

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        login, _, host = parts.netloc.rpartition("@")
        self._url, self._headers = parts._replace(netloc=host).geturl(), {"Content-Type": "application/json"}
        if login:
            self._headers["Authorization"] = f"Basic {b64encode(unquote(login).encode()).decode()}"
        self._backlog: Queue[Event] = Queue(_LONGEST_BACKLOG)
        threading.Thread(target=self._deliver, name="webhook", daemon=True).start()

    def __call__(self, event: Event) -> None:
        if event.kind.startswith("help_"):
            with suppress(Full):  # each of those before it is logged as it fails
                self._backlog.put_nowait(event)

    def _deliver(self) -> None:
        while True:
            event = self._backlog.get()
            for pause in _PAUSES_S:
                time.sleep(pause)
                if self._post(event):
                    break

    def _post(self, event: Event) -> bool:
        body = json.dumps({"event": event.kind, "help": event.data.model_dump(mode="json")}).encode()
        try:
            urlopen(Request(self._url, body, self._headers), timeout=_TIMEOUT_S).close()
        except (OSError, HTTPException) as error:
            cause = getattr(error, "code", None) or type(getattr(error, "reason", error)).__name__
            _log.warning("webhook failed", extra={"event": event.kind, "cause": cause})
            return False
        return True
