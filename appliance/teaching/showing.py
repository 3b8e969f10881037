"""A pick and place as a person shows it. It goes through the checks of any other, with no network's leave."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from appliance.deliberation import with_spots
from appliance.errand import Errand
from appliance.geometry import Array, Points, Transform, from_pose, invert, rigid, to_pose, transform_points
from appliance.hand import Hand
from appliance.hse3s.trials import Stage, Trials
from appliance.perception.scene import CELL, Scene
from appliance.placing import PLACE_INSET
from appliance.plan import Decision, Plan, Reason
from appliance.planner import Planner
from appliance.settings import Box, Length, Metres, Pose, Settings
from appliance.teaching.outline import faces, object_at

_VOUCHED = 20.0  # the log-odds of what a person has chosen
_NOISE = 0.004  # by which points may stand out of the object
_STRAYS = 1  # per cent of the points
_FEWEST_TOUCHED = 6


class Showing(Settings):
    """In the base frame."""

    pick: Pose = Field(description="Of the TCP.")
    object_pose: Pose = Field(description="The middle of the face that it is to stand on, with z into it.")
    radius_m: Length
    height_m: Length
    width_m: Length | None = Field(default=None, description="Between the pads. Measured if left out.")
    spot: tuple[Metres, Metres] | None = Field(default=None, description="Where it goes. Chosen if left out.")

    @classmethod
    def of(cls, scene: Scene, trial: Trials) -> "Showing":
        pick, held = to_pose(scene.world_from_table @ trial.chosen[0, : Stage.SPOT]).round(6).tolist()
        width, radius, height = np.maximum(trial.sizes[0], 0.001).round(5).tolist()
        x, y = (scene.world_from_table @ trial.spot[0])[:2, 3].round(5).tolist()
        spot = (x, y) if trial.spot.any() else None
        return cls(pick=pick, object_pose=held, radius_m=radius, height_m=height, width_m=width, spot=spot)

    def moved(self, tcp_from_new: Transform) -> "Showing":
        pick = tuple(to_pose(from_pose(self.pick) @ tcp_from_new).round(6).tolist())
        return self.model_copy(update={"pick": pick, "width_m": None})

    def grasped(self, scene: Scene, hand: Hand) -> Points:
        """The points of the object that is between the fingers."""
        pick = invert(scene.world_from_table) @ from_pose(self.pick)
        return object_at(scene, pick[:3, 3] + pick[:3, 2] * hand.reach / 2, hand.stroke / 2 + _NOISE)

    def trial(self, scene: Scene, hand: Hand) -> Trials | None:
        """Its load holds all that was seen of the object, whatever was given. None if there is no object."""
        pick, held = invert(scene.world_from_table) @ from_pose([self.pick, self.object_pose])
        points = self.grasped(scene, hand)
        if (measured := width_between_pads(hand, pick, points)) is None:
            return None
        x, y, z = transform_points(invert(held), points).T
        bottom = min(0.0, np.percentile(z, _STRAYS) + _NOISE)
        top = max(self.height_m, np.percentile(z, 100 - _STRAYS) - _NOISE)
        radius = max(self.radius_m, np.percentile(np.hypot(x, y), 100 - _STRAYS) - _NOISE)
        sizes = np.array([(self.width_m or measured, radius, top - bottom)])
        return vouched(pick[None], (held @ rigid(position=(0, 0, bottom)))[None], sizes)

    def at_spot(self, scene: Scene, trial: Trials, region: Box | None) -> Trials:
        """On whatever is there: the top of something, or table that was seen bare."""
        assert self.spot
        x, y, _, _ = invert(scene.world_from_table) @ (*self.spot, scene.world_from_table[2, 3], 1.0)
        points, cell = scene.fine.points, scene.cells_under(np.array([(x, y, 0.0)]))
        heights = points[np.hypot(points[:, 0] - x, points[:, 1] - y) < CELL, 2]
        top = float(np.median(heights[heights > heights.max() - 2 * _NOISE])) if len(heights) else 0.0
        has_room = top > 0 or scene.room[cell][0] >= trial.size("radius")[0]
        trial = trial.looking_at(rigid(position=[(x, y, top)])).concluding(Stage.SPOT)
        return trial if has_room and scene.cells_in(region, PLACE_INSET)[cell][0] else trial[:0]

    def decide(self, planner: Planner, scene: Scene, joints: Array, place_region: Box | None) -> Decision:
        checks, goal = planner.checks(scene, joints), planner.goal
        trials = self.trial(scene, checks.hand)
        if trials is None or not checks.can_pick(trials)[0]:
            return checks.decision(Reason.NO_GOOD_GRASP)
        if not checks.can_reach(trials)[0]:
            return checks.decision(Reason.OUT_OF_REACH)
        if self.spot and goal.support in ("table", "object"):
            trials = self.at_spot(scene, trials, place_region)
        elif goal.support != "none":
            search = planner.search(checks, planner.schedule, seed=0)
            trials = with_spots(search, Errand(scene, goal, None, place_region), trials)
            trials = replace(trials, trail=trials.trail[:, :0])[np.argsort(-trials.value(Stage.SPOT))]
        if not len(trials):
            return checks.decision(Reason.NOWHERE_TO_PLACE)
        found = checks.first(trials, np.ones(len(trials)))
        return checks.decision(replace(found, shown=True) if isinstance(found, Plan) else found)


def vouched(picks: Transform, held: Transform, sizes: Array) -> Trials:
    trials = Trials.starting_at(picks).concluding(Stage.GRASP).looking_at(held).concluding(Stage.HELD)
    return replace(trials, sizes=sizes, log_odds=np.full_like(trials.log_odds, _VOUCHED))


def width_between_pads(hand: Hand, table_from_tcp: Transform, points: Points) -> float | None:
    """Cameras above may not see down to the contacts, so all counts that the fingers pass on their way."""
    x, y, z = transform_points(invert(table_from_tcp), points).T
    passed = (np.abs(x) < hand.stroke / 2) & (np.abs(y) < hand.pad.max[1]) & (z < hand.reach)
    if passed.sum() < _FEWEST_TOUCHED:
        return None
    return max(float(np.ptp(faces(x[passed]))), 0.001)
