"""The result of one check."""

from typing import Literal

from pydantic import BaseModel

from appliance.faults import Cause, Fault


class Finding(BaseModel):
    check: str
    status: Literal["ok", "skipped", "warning", "failed"]
    detail: str
    cause: Cause | None = None  # where the service would report the same
    remedy: str | None = None

    def __str__(self) -> str:
        line = f"{self.status:8} {self.check:12} {self.detail}"
        return f"{line}\n{'':22}{self.remedy}" if self.remedy else line


def ok(check: str, detail: str) -> Finding:
    return Finding(check=check, status="ok", detail=detail)


def skipped(check: str, why: str) -> Finding:
    return Finding(check=check, status="skipped", detail=why)


def warning(check: str, detail: str, remedy: str) -> Finding:
    return Finding(check=check, status="warning", detail=detail, remedy=remedy)


def failed(check: str, detail: str, remedy: str) -> Finding:
    return Finding(check=check, status="failed", detail=detail, remedy=remedy)


def faulty(check: str, fault: Fault) -> Finding:
    return Finding(
        check=check, status="failed", detail=str(fault), cause=fault.cause, remedy=fault.cause.remedy
    )
