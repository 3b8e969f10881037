"""Watches the hardware for motion that nobody asked for."""

from dataclasses import dataclass, field


@dataclass
class Testimony:
    motions: int = 0  # of the arm or the fingers, that began or resumed unasked
    lost_grips: int = 0  # those of them that opened the hand on a part


@dataclass
class Witness:
    requested: bool = True  # whether an order, or a command of the operator's, is open
    _seen: Testimony = field(default_factory=Testimony)

    def arm_sets_off(self) -> None:
        self._seen.motions += not self.requested

    def fingers_set_off(self, letting_go: bool) -> None:
        self._seen.motions += not self.requested
        self._seen.lost_grips += letting_go and not self.requested

    def testify(self) -> Testimony:
        """Of the time since it last did."""
        seen, self._seen = self._seen, Testimony()
        return seen
