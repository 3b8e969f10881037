"""A cell controller that clears a table.

GAZEPICK_TOKEN=... python clear_table.py URL TASK [PLACE_REGION]
"""

import os
import sys
import time
from uuid import uuid4

import httpx

WAIT_FOR = ("busy", "needs_help", "fault", "not_ready")  # each ends by itself, or by a person
MOST_FAILURES = 3  # in a row


def clear_table(cell: httpx.Client, task: str, place_region: str | None = None) -> int:
    """Returns how many objects were placed."""
    placed = failures = 0
    while True:
        report = run_cycle(cell, {"task": task, "place_region": place_region, "request_id": uuid4().hex})
        print(report["status"], report["reason"] or "")
        if report["status"] == "nothing_to_pick":
            return placed
        placed += report["status"] == "placed"
        failures = failures + 1 if report["status"] == "failed" else 0
        if failures and failures % MOST_FAILURES == 0:
            cell.post("/help", json={"note": f"{failures} picks in a row have failed."})


def run_cycle(cell: httpx.Client, order: dict[str, str | None]) -> dict[str, str]:
    """Asks until the cycle has run. That is safe, because one request_id never moves the arm twice."""
    while True:
        try:
            answer = cell.post("/pick_place", json=order)
            if answer.is_success:
                return answer.json()
            if answer.json()["reason"] not in WAIT_FOR:
                sys.exit(answer.json()["detail"])
        except httpx.TransportError as error:
            print(f"no answer: {error}")
        time.sleep(1)


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4) or "GAZEPICK_TOKEN" not in os.environ:
        sys.exit(__doc__)
    token = {"Authorization": f"Bearer {os.environ['GAZEPICK_TOKEN']}"}
    with httpx.Client(base_url=sys.argv[1], headers=token, timeout=120) as client:
        print(clear_table(client, *sys.argv[2:]), "placed")
