"""What the readings of a push button mean. There is no I/O here, and no clock."""

from dataclasses import dataclass
from enum import Enum

DEBOUNCE_S = 0.03
HOLD_S = 2.0
STUCK_S = 10.0  # nobody holds it this long, so letting go then says nothing
_LONGEST_GAP_S = 1.0  # between two readings: it may have been let go and pressed again unseen


class Gesture(Enum):
    PRESS = "press"  # it went down
    HOLD = "hold"  # it came up, after a hold that was seen from beginning to end


@dataclass
class Button:
    stuck: bool = False
    _reading: bool | None = None
    _read_at: float = 0.0
    _changed_at: float = 0.0
    _down: bool | None = None  # debounced, and None while it is not known
    _pressed_at: float | None = None

    def read(self, down: bool | None, now: float) -> Gesture | None:
        """`down` is None when the line cannot be read."""
        if now - self._read_at > _LONGEST_GAP_S:
            self._pressed_at = None
        self._read_at = now
        if down != self._reading:
            self._reading, self._changed_at = down, now
        self.stuck = bool(down) and now - self._changed_at > STUCK_S
        if down is None:
            self._down = self._pressed_at = None
        if down == self._down or now - self._changed_at < DEBOUNCE_S:
            return None
        was_up, self._down = self._down is False, down
        if down:  # one that is found down was not seen to be pressed
            self._pressed_at = self._changed_at if was_up else None
            return Gesture.PRESS if was_up else None
        pressed_at, self._pressed_at = self._pressed_at, None
        held = pressed_at is not None and HOLD_S <= self._changed_at - pressed_at <= STUCK_S
        return Gesture.HOLD if held else None
