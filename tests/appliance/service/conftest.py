import shutil
from contextlib import closing

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.cell_support import GAP, box
from tests.service_support import reset

expect.set_options(timeout=60_000)


@pytest.fixture
def line(running):
    """The module's own `running` service, ready, with a box on the table."""
    running.cell.pace, running.planner.reason = None, None
    running.planner.turns_over, running.planner.gap, running.planner.opening = False, GAP, 0.07
    running.planner.asked.clear()
    running.cell.restock([box()])
    reset(running.client)
    return running


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "these tests need Chromium on PATH: apt-get install chromium"
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=chromium)) as browser,
    ):
        yield browser
