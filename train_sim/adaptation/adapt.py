"""One adaptation: the levels learn from corrections, and the outcome model from attempts."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from numpy.random import Generator

from appliance.cycle.records import Records
from appliance.errors import InputError
from appliance.hse3s.bundle import FORMAT, Bundle, Manifest, load_bundle
from appliance.hse3s.comparison import Comparison
from appliance.hse3s.schedule import Model
from appliance.inference.folder import MANIFEST, REFERENCE, Reference, checksum
from appliance.inference.onnx_cpu import OnnxCpu
from appliance.motion.settings import RobotSettings
from appliance.planner import Planner
from train_sim.adaptation.comparing import compare
from train_sim.adaptation.corrections import Corrected, Corrections
from train_sim.adaptation.harvest import Share, harvest, taught_by
from train_sim.adaptation.model import fitted, joined
from train_sim.adaptation.outcomes import experts_attempts
from train_sim.learning.inheritance import weights_from
from train_sim.learning.network import round_as_stored
from train_sim.learning.onnx_files import to_npz, to_onnx
from train_sim.learning.student import students_for
from train_sim.learning.team import Team
from train_sim.task_file import load_task
from train_sim.tasks import Task

LEAST_ATTEMPTS = 40  # of the cell's, to fit a model to
_REFERENCE_ROWS = 4


@dataclass(frozen=True)
class Effort:
    rounds: int = 24  # of learning from corrections
    expert_scenes: int = 200  # whose attempts the model is fitted to
    standard_scenes: int = 300  # of the comparison


@dataclass
class Adaptation:
    task: str  # a name or a file
    parent: Bundle
    command: str
    seed: int = 0
    effort: Effort = field(default_factory=Effort)
    say: Callable[[str], None] = print

    def run(self, records: Records, out: Path, expert_only: bool = False) -> Comparison:
        """`out` appears only when it is whole. With `expert_only` the model ignores the cell."""
        if out.exists():
            raise InputError(f"{out} exists: choose a new folder")
        task, crop = self._task(), harvest(records, self.parent.manifest.task)
        learned, rng = crop.learned, np.random.default_rng(self.seed)
        fits_model = len(learned.attempts) >= LEAST_ATTEMPTS
        if not learned.corrections and not fits_model:
            raise InputError(
                f"the records of {task.name} are too few to learn from: beside what is held back, they need "
                f"a correction or {LEAST_ATTEMPTS} attempts, and have {len(learned.attempts)} attempts"
            )
        self.say(
            f"Learning from {len(learned.corrections)} corrections and {len(learned.attempts)} attempts. "
            f"{crop.failed_corrections} corrections that did not place are left out."
        )
        out.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=out.parent) as scratch, Team(()) as team:
            folder = Path(shutil.copytree(self.parent.directory, Path(scratch, "bundle")))
            child = replace(self.parent, directory=folder)
            if learned.corrections:
                child = self._with_corrections(child, task, learned, team, rng)
            if fits_model:
                child = self._with_model(child, task, Share() if expert_only else learned, team, rng)
            self.say(f"Comparing the two on {self.effort.standard_scenes} standard scenes")
            scenes = self.effort.standard_scenes
            comparison = compare(self.task, self.parent, child, crop.held_back, scenes, self.seed)
            _write_manifest(folder, child.manifest, comparison=comparison, trained_by=self.command)
            folder.rename(out)
        return comparison

    def _task(self) -> Task:
        task, manifest = load_task(self.task), self.parent.manifest
        self.parent.check_hand(task.hand, "the task's")
        return task.model_copy(update={"schedule": manifest.schedule.model_copy(update={"heeds_grasp": 0.0})})

    def _with_corrections(
        self, bundle: Bundle, task: Task, share: Share, team: Team, rng: Generator
    ) -> Bundle:
        taught = [each for pair in share.corrections if (each := taught_by(*pair, task.hand))]
        students = students_for(task.schedule, self.seed, team)
        for name, weights in weights_from(str(bundle.directory)).items():
            students[name].load_state_dict({"network": weights})
        learner = Corrected(Corrections(task, taught, OnnxCpu(bundle).run), students, team)
        for number in range(self.effort.rounds if taught else 0):
            self.say(f"Corrections: round {number + 1} of {self.effort.rounds}")
            learner.round(number / self.effort.rounds, rng)
        networks = {name: student.network.cpu().eval() for name, student in students.items()}
        examples = {name: (network, bundle.references[name]) for name, network in networks.items()}
        return _replacing(bundle, examples, corrections=bundle.manifest.corrections + len(taught))

    def _with_model(self, bundle: Bundle, task: Task, share: Share, team: Team, rng: Generator) -> Bundle:
        self.say(f"Outcomes: the expert's attempts in {self.effort.expert_scenes} scenes")
        planner = Planner(bundle, RobotSettings(), site=task.goal.seat)
        scenes = team.map(
            lambda rng: experts_attempts(task, planner, rng), rng.spawn(self.effort.expert_scenes)
        )
        experts = [row for scene in scenes for row in scene]
        sources = [joined(rows) for rows in (experts, share.attempts) if rows]
        example = Reference(*(part[:_REFERENCE_ROWS] for part in sources[0]))
        schedule = bundle.manifest.schedule.model_copy(update={"model": (model := Model())})
        return _replacing(bundle, {model.name: (fitted(sources, self.seed), example)}, schedule=schedule)


def _replacing(
    bundle: Bundle, networks: Mapping[str, tuple[torch.nn.Module, Reference]], **changes: object
) -> Bundle:
    """In the bundle's own folder. Each network comes with an example of its inputs."""
    files, references = {}, dict(bundle.references)
    for name, (network, (maps, state, _)) in networks.items():
        round_as_stored(network)
        with torch.no_grad():
            references[name] = Reference(
                maps, state, network(torch.tensor(maps), torch.tensor(state)).numpy()
            )
        files[f"{name}.onnx"] = to_onnx(network, references[name])
    files[REFERENCE] = to_npz(references)
    for name, content in files.items():
        (bundle.directory / name).write_bytes(content)
    checksums = bundle.manifest.sha256 | {name: checksum(content) for name, content in files.items()}
    _write_manifest(bundle.directory, bundle.manifest, sha256=checksums, **changes)
    return load_bundle(bundle.directory)


def _write_manifest(folder: Path, manifest: Manifest, **changes: object) -> None:
    manifest = manifest.model_copy(update={"format": FORMAT, **changes})
    (folder / MANIFEST).write_text(f"{manifest.model_dump_json(indent=1)}\n")
