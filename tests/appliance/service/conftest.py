import pytest

from tests.cell_support import GAP, box
from tests.service_support import reset


@pytest.fixture
def line(running):
    """The module's own `running` service, ready, with a box on the table."""
    running.cell.pace, running.planner.reason = None, None
    running.planner.turns_over, running.planner.gap = False, GAP
    running.planner.asked.clear()
    running.cell.restock([box()])
    reset(running.client)
    return running
