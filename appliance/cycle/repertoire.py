"""The cell's planners, and changing a task's bundle. A running cycle keeps the planner that it began with."""

import threading
from collections.abc import Iterator, Mapping
from pathlib import Path

from pydantic import BaseModel, Field

from appliance.config import CellConfig
from appliance.cycle.orders import Conflict, Infeasible, NotReady
from appliance.cycle.survey import Surveyor
from appliance.durable import write_durably
from appliance.errors import InputError, describe
from appliance.hse3s.bundle import Bundle, bundle_for, fingerprint
from appliance.hse3s.comparison import Comparison
from appliance.inference.folder import MANIFEST
from appliance.objects.recogniser import Recogniser, recogniser_for
from appliance.objects.stored import SHIPPED, folder_for, load_weights
from appliance.planner import Planner, planner_for
from appliance.succession import TAKEN_UP, Line, Succession, in_force

OFFERED = "bundles"  # in the state directory


class InForce(BaseModel):
    fingerprint: str
    comparison: Comparison | None = Field(description="With its parent, if it was adapted.")
    can_go_back: bool


class Repertoire(Mapping[str, Planner]):
    def __init__(self, config: CellConfig, planners: Mapping[str, Planner]) -> None:
        self._recognisers: dict[Path, Recogniser] = {}  # by folder: most tasks share the one that ships
        self._planners = {task: self._equipped(task, planner, config) for task, planner in planners.items()}
        self._state = config.service.state_directory
        self._changing = threading.Lock()

    def __getitem__(self, task: str) -> Planner:
        return self._planners[task][0]

    def __iter__(self) -> Iterator[str]:
        return iter(self._planners)

    def __len__(self) -> int:
        return len(self._planners)

    def equipment(self, task: str) -> tuple[Planner, CellConfig, Surveyor]:
        """The settings name the planner's bundle, so that a record of them can be replayed."""
        return self._planners[task]

    def warm_up(self) -> None:
        for planner in self.values():
            planner.warm_up()
        for recogniser in self._recognisers.values():
            recogniser.warm_up()

    def in_force(self, task: str) -> InForce:
        manifest = self[task].manifest
        return InForce(
            fingerprint=fingerprint(manifest),
            comparison=manifest.comparison,
            can_go_back=bool(self._line(task).heirs),
        )

    def offered(self) -> list[str]:
        return sorted(path.parent.name for path in (self._state / OFFERED).glob(f"*/{MANIFEST}"))

    def take_up(self, task: str, name: str) -> None:
        """Only one that was compared with the bundle in force, and is no worse. A repeat does nothing."""
        with self._changing:
            bundle, current = self._offer(task, name), fingerprint(self[task].manifest)
            if (new := fingerprint(bundle.manifest)) == current:
                return
            if (comparison := bundle.manifest.comparison) is None or comparison.parent != current:
                raise Infeasible(
                    "bad_bundle", f"{name} has not been compared with {current}, which is in force"
                )
            if setbacks := comparison.setbacks:
                raise Conflict("worse_bundle", f"its report shows it to be worse: {'; '.join(setbacks)}")
            line = self._line(task)
            self._change(task, Line(configured=line.configured, heirs=(*line.heirs, new)), bundle)

    def go_back(self, task: str) -> None:
        with self._changing:
            if not (line := self._line(task)).heirs:
                raise Conflict("no_earlier_bundle", f"no bundle has been taken up for {task}")
            self._change(task, Line(configured=line.configured, heirs=line.heirs[:-1]))

    def _equipped(
        self, task: str, planner: Planner, config: CellConfig
    ) -> tuple[Planner, CellConfig, Surveyor]:
        if (folder := folder_for(config.search.bundles.get(task))) not in self._recognisers:
            self._recognisers[folder] = (
                Recogniser(load_weights(SHIPPED), task, config.inference)  # which need not know the task
                if folder == SHIPPED
                else recogniser_for(task, config)
            )
        is_taught = planner.manifest.corrections > 0
        return planner, config, Surveyor(self._recognisers[folder], task, planner.goal, is_taught)

    def _offer(self, task: str, name: str) -> Bundle:
        if name not in (offered := self.offered()):
            choices = ", ".join(offered) or "none"
            raise Infeasible(
                "bad_bundle", f"no bundle {name!r} is in {self._state / OFFERED}: it has {choices}"
            )
        try:
            return bundle_for(task, self._state / OFFERED / name)
        except InputError as error:
            raise Infeasible("bad_bundle", str(error)) from error

    def _copy(self, bundle: Bundle) -> None:
        """The folder on offer may be changed or deleted at any time."""
        folder = self._state / TAKEN_UP / fingerprint(bundle.manifest)
        for file in filter(Path.is_file, bundle.directory.rglob("*")):
            write_durably(folder / file.relative_to(bundle.directory), file.read_bytes())

    def _line(self, task: str) -> Line:
        return Succession.read(self._state).line(task, self._planners[task][1].search.bundles, self._state)

    def _change(self, task: str, line: Line, new: Bundle | None = None) -> None:
        """Nothing changes unless the bundle has loaded, matched its reference answers and made a decision."""
        config = self._planners[task][1].with_bundle(task, in_force(line, self._state))
        try:
            if new:
                self._copy(new)
            planner = planner_for(task, config)
            planner.warm_up()
            equipment = self._equipped(task, planner, config)
            Succession(tasks=Succession.read(self._state).tasks | {task: line}).write(self._state)
        except InputError as error:
            raise Infeasible("bad_bundle", str(error)) from error
        except OSError as error:
            raise NotReady("not_ready", f"{self._state / TAKEN_UP}: {describe(error)}") from error
        self._planners[task] = equipment
