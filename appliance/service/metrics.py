"""`GET /metrics`. Counters start at zero with the service, and no label holds a caller's text."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from appliance.cycle.cell import Cell
from appliance.cycle.help import HelpRequest
from appliance.cycle.machine import State
from appliance.cycle.news import Event
from appliance.cycle.orders import Report

_BUCKETS_S = (0.05, 0.1, 0.2, 0.5, 1, 2, 4, 6, 8, 10, 15, 20, 30, 60)


class Metrics:
    def __init__(self, cell: Cell) -> None:
        self._cell = cell
        self._registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        self._cycles = Counter("gazepick_cycles", "Cycles ended.", ["task", "status", "reason"], registry=own)
        self._calls = Counter("gazepick_help_requests", "Help requests opened.", ["reason"], registry=own)
        self._phases = Histogram(
            "gazepick_phase_seconds",
            "Each phase, and the total.",
            ["phase"],
            buckets=_BUCKETS_S,
            registry=own,
        )
        self._state = Gauge("gazepick_state", "1 for the state that the cell is in.", ["state"], registry=own)
        self._devices = Gauge("gazepick_device_ready", "1 if it is.", ["device"], registry=own)
        cell.news.listen(self._count)

    def text(self) -> bytes:
        status = self._cell.status()
        for state in State:
            self._state.labels(state.value).set(state is status.state)
        for name, device in status.devices.items():
            self._devices.labels(name).set(device.ready)
        return generate_latest(self._registry)

    def _count(self, event: Event) -> None:
        match event:
            case ("help_opened", HelpRequest() as request):
                self._calls.labels(request.reason.value).inc()
            case ("cycle_ended", Report() as report):
                self._cycles.labels(
                    report.task, report.status, report.reason.value if report.reason else ""
                ).inc()
                for phase, milliseconds in report.timings_ms.items():
                    self._phases.labels(phase).observe(milliseconds / 1000)
