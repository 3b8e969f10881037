"""The objects in some looks, as one task regards them. The recogniser runs only once somebody asks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone
from functools import cached_property

from appliance.config import CellConfig
from appliance.cycle.look import Look, cloud_of
from appliance.faults import Cause, Fault
from appliance.geometry import Points
from appliance.hse3s.goal import Goal
from appliance.objects.found import Found
from appliance.objects.goals import at_goal
from appliance.objects.recogniser import Recogniser
from appliance.objects.stored import Roles
from appliance.perception.scene import Scene, scene_in_base

SURE_STRANGER = 0.8


@dataclass(frozen=True)
class Surveyor:
    """One task's use of a recogniser."""

    recogniser: Recogniser
    task: str
    goal: Goal
    is_taught: bool = False  # by operators, so that it may want kinds that are not its own

    @property
    def roles(self) -> Roles:
        """Empty for a task that takes anything, or that the recogniser does not know."""
        return self.recogniser.manifest.tasks.get(self.task, Roles())

    @property
    def knows_strangers(self) -> bool:
        return bool(self.roles.objects) and not self.is_taught and self.goal.support != "none"

    @property
    def stacks(self) -> bool:
        return bool(set(self.roles.objects) & set(self.roles.supports))


@dataclass(frozen=True, eq=False)
class Survey:
    surveyor: Surveyor
    looks: Sequence[Look]
    config: CellConfig
    cycle: int
    taken: datetime = field(default_factory=lambda: datetime.now(timezone.utc))

    @cached_property
    def cloud(self) -> Points:
        return cloud_of(self.looks, self.config)

    @cached_property
    def scene(self) -> Scene:
        return scene_in_base(self.cloud, self.config.workspace)

    @cached_property
    def found(self) -> list[Found]:
        try:
            return self.surveyor.recogniser.find(self.scene)
        except FloatingPointError as error:
            raise Fault(Cause.PLANNING_FAILED, str(error)) from error

    @cached_property
    def at_goal(self) -> list[bool]:
        return at_goal(self.found, self.surveyor.roles, self.surveyor.goal, self.scene.world_from_table)

    @property
    def own(self) -> list[Found]:
        """Of the kinds that the task moves."""
        return [each for each in self.found if each.kind in self.surveyor.roles.objects]

    @property
    def strangers(self) -> list[Found]:
        """What is in doubt is for the policy to judge."""
        roles = self.surveyor.roles
        return [
            each
            for each in (self.found if self.surveyor.knows_strangers else ())
            if each.kind not in roles.objects + roles.supports and each.confidence >= SURE_STRANGER
        ]
