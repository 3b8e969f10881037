"""What operators have said that bears on a cycle. It is read from the records, so it outlives a restart."""

from dataclasses import dataclass, field

from appliance.cycle.change import Sighting, is_unchanged
from appliance.cycle.experience import Correction, points_of
from appliance.cycle.orders import Order
from appliance.cycle.recording import Consultation, unpack
from appliance.cycle.records import Records
from appliance.cycle.survey import Survey
from appliance.geometry import transform_points
from appliance.perception.scene import Scene
from appliance.teaching.showing import Showing
from appliance.zones import Zone


@dataclass(frozen=True)
class Guidance:
    forbidden: list[Zone] = field(default_factory=list)
    shown: tuple[Correction, Sighting] | None = None  # with the scene that it was shown in

    @classmethod
    def for_order(cls, records: Records, order: Order) -> "Guidance":
        """A forbidden object is handed from decision to decision. What was shown serves one like order."""
        if (last := records.last_to_decide()) is None:
            return cls()
        question = Consultation.model_validate_json(records.headers(last.number, "decision")[-1]).question
        forbidden, shown = question.spared, None
        for piece in records.pieces(last.number, "correction"):
            correction = Correction.model_validate_json(piece.header)
            if correction.showing is None:
                forbidden.append(correction.zone)
            elif order.asks_the_same_as(last.order):
                looks = records.pieces(last.number, "look")
                shown = correction, Sighting(points_of(piece), [unpack(looks[i]) for i in question.looks])
        return cls(forbidden, shown)

    def __bool__(self) -> bool:
        return bool(self.forbidden or self.shown)

    def spared_in(self, scene: Scene) -> list[Zone]:
        return [zone for zone in self.forbidden if zone.is_filled(scene)]

    def showing_in(self, survey: Survey) -> Showing | None:
        if self.shown is None:
            return None
        (correction, before), base_from_table = self.shown, survey.scene.world_from_table
        now = Sighting(transform_points(base_from_table, survey.scene.fine.points), survey.looks)
        return correction.showing if is_unchanged(correction.zone, before, now, base_from_table) else None
