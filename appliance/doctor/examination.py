"""Every check, in the order in which a person would mend what they find."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TextIO
from urllib.request import ProxyHandler, Request, build_opener

from appliance.calibration.result import Calibration
from appliance.config import CellConfig, ServiceSettings, read_settings
from appliance.cycle.ledger import claimed
from appliance.cycle.status import Status
from appliance.doctor.computer import check_clock, check_disk, check_power_mode, check_usb
from appliance.doctor.devices import check_devices
from appliance.doctor.finding import Finding, failed, faulty, ok, skipped
from appliance.doctor.planning import check_calibration, check_networks, check_views
from appliance.errors import InputError, describe
from appliance.faults import Cause, Fault
from appliance.service.serve import listen
from appliance.service.tokens import Tokens

_ANSWER_S = 10.0


def report(config_file: Path, as_json: bool) -> bool:
    """Prints each finding as it is made. Answers whether none failed."""
    is_well = True
    with _standard_output_to_ourselves() as output:
        for finding in examine(config_file):
            print(finding.model_dump_json() if as_json else finding, file=output, flush=True)
            is_well &= finding.status != "failed"
    return is_well


def examine(config_file: Path) -> Iterator[Finding]:
    try:
        config = read_settings(config_file)
    except InputError as error:
        yield failed("config", str(error), "Correct the file. The example cell.toml explains each key.")
        return
    if config.arm.address is None:
        yield failed("config", "arm.address is not set", "Give the UR controller's address in cell.toml.")
    else:
        yield ok("config", str(config_file))
    yield (disk := check_disk(config.service))
    yield check_clock()
    yield check_power_mode()
    yield check_usb()
    try:
        config = config.calibrated(Calibration.read(config.service.state_directory))
    except InputError as error:
        yield failed("calibration", str(error), Cause.NOT_CALIBRATED.remedy)
    else:
        yield check_calibration(config)
    yield check_views(config)
    yield from check_networks(config)
    if config.arm.address is None or disk.status == "failed":
        yield skipped("devices", "they need arm.address and the state directory")
    else:
        yield from _check_cell(config)


def _check_cell(config: CellConfig) -> Iterator[Finding]:
    """The devices have one user at a time, so a service that runs is asked and not disturbed."""
    with ExitStack() as held:
        try:
            held.enter_context(claimed(config.service.state_directory))
        except InputError:
            yield from _ask_service(config.service)
        else:
            yield _check_port(config.service)
            yield from check_devices(config)


def _check_port(service: ServiceSettings) -> Finding:
    try:
        listen(service.host, service.port).close()
    except InputError as error:
        return failed("service", str(error), "Check service.host and service.port.")
    return ok("service", f"it is not running, and port {service.port} is free")


def _ask_service(service: ServiceSettings) -> Iterator[Finding]:
    host = f"[{service.host}]" if ":" in service.host else service.host
    try:
        authorization = {"Authorization": f"Bearer {Tokens.load(service.state_directory).controller}"}
        request = Request(f"http://{host}:{service.port}/status", headers=authorization)
        with build_opener(ProxyHandler({})).open(request, timeout=_ANSWER_S) as answer:
            status = Status.model_validate_json(answer.read())
    except (InputError, OSError, ValueError) as error:
        detail = f"the state directory is in use, but the service gave no status: {describe(error)}"
        yield failed("service", detail, "Stop the service, and run this again.")
        return
    yield ok("service", f"it is running, and its state is {status.state.value}")
    troubles = {name: device.fault for name, device in status.devices.items()}
    if status.fault and status.fault not in troubles.values():
        troubles["cell"] = status.fault
    for name, trouble in troubles.items():
        yield (
            faulty(name, Fault(trouble.cause, trouble.detail)) if trouble else ok(name, "the service has it")
        )


@contextmanager
def _standard_output_to_ourselves() -> Iterator[TextIO]:
    """The drivers' processes inherit it, and the vendors' libraries print."""
    sys.stdout.flush()
    with os.fdopen(os.dup(1), "w") as ours:
        os.dup2(2, 1)
        try:
            yield ours
        finally:
            os.dup2(ours.fileno(), 1)
