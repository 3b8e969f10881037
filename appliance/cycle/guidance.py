"""What operators have said that bears on a cycle. It is read from the records, so it outlives a restart."""

from dataclasses import dataclass, field

from appliance.cycle.experience import Correction, points_of
from appliance.cycle.orders import Order
from appliance.cycle.recording import Consultation
from appliance.cycle.records import Records
from appliance.geometry import Points, invert, transform_points
from appliance.perception.scene import Scene
from appliance.teaching.showing import Showing
from appliance.zones import Zone, is_unchanged


@dataclass(frozen=True)
class Guidance:
    forbidden: list[Zone] = field(default_factory=list)
    shown: tuple[Correction, Points] | None = None  # with the scene that it was shown in

    @classmethod
    def for_order(cls, records: Records, order: Order) -> "Guidance":
        """A forbidden object is handed from decision to decision. What was shown serves one like order."""
        if (last := records.last_to_decide()) is None:
            return cls()
        forbidden = Consultation.model_validate_json(
            records.headers(last.number, "decision")[-1]
        ).question.spared
        shown = None
        for piece in records.pieces(last.number, "correction"):
            correction = Correction.model_validate_json(piece.header)
            if correction.showing is None:
                forbidden.append(correction.zone)
            elif order.asks_the_same_as(last.order):
                shown = correction, points_of(piece)
        return cls(forbidden, shown)

    def __bool__(self) -> bool:
        return bool(self.forbidden or self.shown)

    def spared_in(self, scene: Scene) -> list[Zone]:
        return [zone for zone in self.forbidden if zone.is_filled(scene)]

    def showing_in(self, scene: Scene) -> Showing | None:
        if self.shown is None:
            return None
        correction, before = self.shown
        before = transform_points(invert(scene.world_from_table), before)
        return correction.showing if is_unchanged(before, scene, correction.zone) else None
