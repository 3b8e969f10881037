"""Checks of the computer: its disk, clock, power mode and USB links."""

import ctypes
import shutil
import subprocess
import tempfile
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path

from appliance.config import ServiceSettings
from appliance.doctor.finding import Finding, failed, ok, skipped, warning
from appliance.errors import describe
from appliance.faults import Cause

_LEAST_FREE_MB = 100
_TIME_ERROR = 5  # what adjtimex(2) answers while nothing keeps the clock
_TIMEX_BYTES = 512  # more than a struct timex. Zeroed, it asks and sets nothing.
_USB_3_MBPS = 5000


def check_disk(service: ServiceSettings) -> Finding:
    directory = service.state_directory
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=directory).close()
        free_mb = shutil.disk_usage(directory).free / 1e6
        used_mb = sum(file.stat().st_size for file in directory.iterdir() if file.is_file()) / 1e6
    except OSError as error:
        remedy = "Run this as the service's user, and let that user write to service.state_directory."
        return failed("disk", f"{directory}: {describe(error)}", remedy)
    detail = f"{free_mb:.0f} MB free in {directory}"
    if free_mb < _LEAST_FREE_MB:
        return failed("disk", detail, Cause.STORAGE_FAILED.remedy)
    if free_mb + used_mb < service.quota_mb + _LEAST_FREE_MB:
        return warning("disk", detail, "The records would fill it: free space, or lower service.quota_mb.")
    return ok("disk", detail)


def check_clock() -> Finding:
    now = f"{datetime.now(timezone.utc):%Y-%m-%d %H:%M} UTC"
    if ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES)) in (-1, _TIME_ERROR):
        remedy = "Give this computer a time server, or records may carry the wrong date."
        return warning("clock", f"{now}, not synchronised", remedy)
    return ok("clock", f"{now}, synchronised")


def check_power_mode() -> Finding:
    if shutil.which("nvpmodel") is None:
        return skipped("power", "there is no nvpmodel, as on any computer but a Jetson")
    remedy = "Choose the module's fastest mode with nvpmodel."
    try:
        answer = subprocess.check_output(["nvpmodel", "-q"], text=True, timeout=10)
    except (OSError, subprocess.SubprocessError) as error:
        return warning("power", describe(error), remedy)
    mode = next((line.strip() for line in answer.splitlines() if "Power Mode" in line), "an unknown mode")
    return ok("power", mode) if "MAXN" in mode else warning("power", mode, remedy)


def check_usb(devices: Path = Path("/sys/bus/usb/devices")) -> Finding:
    """By the kernel's account, which needs no access to a camera that the service has open."""
    speeds = []
    for device in devices.glob("*"):
        with suppress(OSError, ValueError):  # most are interfaces, which have no product
            if "RealSense" in (device / "product").read_text():
                speeds.append(float((device / "speed").read_text()))
    if not speeds:
        return skipped("usb", "no RealSense is on USB")
    detail = f"a RealSense is linked at {min(speeds):g} Mbit/s"
    if min(speeds) < _USB_3_MBPS:
        return failed("usb", detail, "Use a USB 3 port and cable, and push the plug home in one go.")
    return ok("usb", detail)
