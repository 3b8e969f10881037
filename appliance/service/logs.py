"""One JSON object a line, on standard error and in the state directory, written by a thread of its own."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from logging.handlers import QueueHandler, QueueListener, RotatingFileHandler
from pathlib import Path
from queue import SimpleQueue

from pythonjsonlogger.json import JsonFormatter

from appliance.cycle.news import Event

LOG = "log.jsonl"
_FILE_BYTES, _OLD_FILES = 5_000_000, 2
_log = logging.getLogger(__name__)


@contextmanager
def logging_to(directory: Path) -> Iterator[None]:
    lines: SimpleQueue[logging.LogRecord] = SimpleQueue()
    intake, root = QueueHandler(lines), logging.getLogger()
    intake.setFormatter(
        JsonFormatter("%(levelname)s %(message)s", rename_fields={"levelname": "level"}, timestamp=True)
    )
    with closing(RotatingFileHandler(directory / LOG, "a", _FILE_BYTES, _OLD_FILES, delay=True)) as file:
        writer = QueueListener(lines, logging.StreamHandler(), file)
        writer.start()
        logging.getLogger("appliance").setLevel(logging.INFO)
        root.addHandler(intake)
        try:
            yield
        finally:
            root.removeHandler(intake)
            writer.stop()


def log_event(event: Event) -> None:
    _log.info(event.kind, extra=event.data.model_dump(mode="json", exclude={"steps"}, exclude_none=True))
