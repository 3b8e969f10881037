"""A real `gazepick serve` process that is wired to a virtual cell, and a client of its REST API."""

import os
import resource
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx
import tomli_w

from appliance.config import CellConfig
from appliance.cycle.orders import Report
from appliance.errors import InputError

_POLL_S = 0.05
_STARTING_S = 600.0  # the first start compiles the kernels
_ENDING_S = 30.0
_REMEDIES = {"fault": "/reset", "needs_help": "/help/resolve"}


class Service:
    """A context manager, entered once the service answers. `environment` plugs in the software camera."""

    def __init__(
        self, config: CellConfig, environment: dict[str, str], patience: float | None = None
    ) -> None:
        """`patience` bounds each answer and each wait but the start's, in seconds."""
        self._patience = patience
        self.url = f"http://{config.service.host}:{config.service.port}"
        self.token = os.environ.get("GAZEPICK_TOKEN") or secrets.token_hex(12)
        self.operator_token = os.environ.get("GAZEPICK_OPERATOR_TOKEN") or secrets.token_hex(12)
        tokens = {"GAZEPICK_TOKEN": self.token, "GAZEPICK_OPERATOR_TOKEN": self.operator_token}
        self._environment = os.environ | environment | tokens
        directory = config.service.state_directory
        directory.mkdir(parents=True, exist_ok=True)
        self.config_file, self.log_file = directory / "cell.toml", directory / "serve.log"
        settings = config.model_dump(mode="json", exclude={"calibration"}, exclude_none=True)
        self.config_file.write_text(tomli_w.dumps(settings))
        if config.calibration:
            config.calibration.write(directory)

    def __enter__(self) -> "Service":
        authorization = {"Authorization": f"Bearer {self.operator_token}"}
        self.client = httpx.Client(
            base_url=self.url, headers=authorization, timeout=self._patience, trust_env=False
        )
        with self.log_file.open("a") as log:
            self.process = subprocess.Popen(
                [
                    sys.executable,
                    "-c",
                    "from appliance.cli import main; main()",
                    "serve",
                    "--config",
                    self.config_file,
                ],
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C is for us, so that the service ends before its robot does
            )
        try:
            self._until(lambda status: status["state"] != "unreachable")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        try:
            self.process.wait(_ENDING_S)
        finally:
            self.process.kill()
            self.client.close()

    def restart(self) -> None:
        self.__exit__()
        self.__enter__()

    def drivers(self) -> dict[str, int]:
        """The id of each child process, by the module that it runs."""
        found = {}
        for children in Path(f"/proc/{self.process.pid}/task").glob("*/children"):
            with suppress(OSError, IndexError):  # a thread or a driver that has just ended
                for pid in children.read_text().split():
                    found[Path(f"/proc/{pid}/cmdline").read_text().split("\0")[2]] = int(pid)
        return found

    def resident_mb(self) -> float:
        """With its drivers."""
        pages = 0
        for pid in (self.process.pid, *self.drivers().values()):
            with suppress(OSError):
                pages += int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        return pages * resource.getpagesize() / 1e6

    def withdraw(self) -> dict[str, Any]:
        """As the operator would, once the devices are well. Answers with the status at the end."""

        def has_begun(status: dict[str, Any]) -> bool:
            if status["help"]:
                self.client.post(_REMEDIES["needs_help"])
            return self.client.post("/withdraw").is_success

        self._until(has_begun)
        return self._until(lambda status: status["phase"] is None)

    def status(self) -> dict[str, Any]:
        if self.process.poll() is not None:
            last_line = self.log_file.read_text().strip().rpartition("\n")[2]
            raise InputError(f"gazepick serve ended with status {self.process.returncode}: {last_line}")
        with suppress(httpx.TransportError):
            return self.client.get("/status").raise_for_status().json()
        return {"state": "unreachable", "fault": None}

    def make_ready(self) -> None:
        """Ends any fault or help request, as the operator would, and waits for the devices."""

        def is_ready(status: dict[str, Any]) -> bool:
            if remedy := _REMEDIES.get(status["state"]):
                self.client.post(remedy)
            return status["state"] == "ready"

        self._until(is_ready)

    def pick_place(self, **order: object) -> Report:
        while (answer := self.client.post("/pick_place", json=order)).status_code in (409, 503):
            if answer.json()["reason"] == "request_id_reused":
                break
            self.make_ready()
        return Report.model_validate(answer.raise_for_status().json())

    def _until(self, wanted: Callable[[dict[str, Any]], bool]) -> dict[str, Any]:
        began = time.monotonic()
        while not wanted(status := self.status()):
            starting = status["state"] == "unreachable" or (status["fault"] or {}).get("cause") == "starting"
            if time.monotonic() - began > (
                self._patience if self._patience and not starting else _STARTING_S
            ):
                raise TimeoutError(f"gazepick serve did not get ready: {status}")
            time.sleep(_POLL_S)
        return status


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
