"""What one cycle is after: any object, the one that its order names, or the next step of a job."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from appliance.config import CellConfig
from appliance.cycle.intent import Intent, Table
from appliance.cycle.inventory import Inventory
from appliance.cycle.jobs import Job
from appliance.cycle.look import Look
from appliance.cycle.orders import Miss, Order
from appliance.cycle.quarry import Quarry
from appliance.cycle.survey import Survey, Surveyor
from appliance.cycle.towers import Tower
from appliance.geometry import Array, invert
from appliance.perception.scene import Scene
from appliance.plan import Plan
from appliance.zones import Zone


@dataclass
class Purpose:
    config: CellConfig
    surveyor: Surveyor
    inventory: Inventory
    cycle: int
    order: Order
    job: Job | None

    def __post_init__(self) -> None:
        self._quarry = Quarry(self.order.object_id) if self.order.object_id else None
        self._sites: Sequence[Tower] = ()
        self._spots: list[Array] = []  # of this cycle's attempts
        self._unfinished = self.job.unfinished if self.job else []

    def survey(self, looks: Sequence[Look]) -> Survey:
        """It becomes the cell's last look."""
        self.inventory.last = survey = Survey(self.surveyor, looks, self.config, self.cycle)
        return survey

    def intent(self, survey: Survey, spared: Sequence[Zone]) -> Intent:
        job, order, region = self.job, self.order, self.config.region
        table = Table(
            survey,
            spared,
            region(order.pick_region),
            region(order.place_region),
            job.confirmed if job else (),
            self._unfinished,
        )
        if self._quarry:
            return table.for_one(self._quarry.among(self.inventory.identify(survey)))
        if job is None:
            return table.for_any()
        if job.order.height:
            if self.inventory.tower and survey.scene.table_found:
                self.inventory.tower = self.inventory.tower.seen_again(survey.scene)
            intent = table.for_tower(job.order.height, self.inventory.tower)
        else:
            job.census.take(survey.scene, table.count_sure(), job.had_mishap)
            intent = table.for_all(job.census)
        self._sites = intent.sites
        job.count(intent.finished, intent.remaining)
        return intent

    def set_out(self, plan: Plan, scene: Scene) -> None:
        """Before the arm does, for a fault may end the attempt at any point."""
        hands = np.array([plan.world_from_pick, plan.world_from_place])
        bases = (invert(scene.world_from_table) @ hands @ plan.load.tcp_from_object)[:, :3, 3]
        self._spots.append(bases[1])
        if plan.turns_over:
            self._unfinished.append(bases[1])
        if self._quarry:
            self._quarry.handled(bases)
        if self.job:
            self.job.spots[len(self.job.steps) - 1] = bases[1]
        if site := next((each for each in self._sites if each.is_under(bases[1])), None):
            self.inventory.tower = replace(site, is_growing=True)

    def missed(self, miss: Miss) -> None:
        if miss is Miss.NOT_UPRIGHT:
            self._unfinished.append(self._spots[-1])
