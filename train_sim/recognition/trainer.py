"""Trains both networks together. The PointNet learns on the segmenter's instances, in its own last frames."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from appliance.geometry import Array, Transform, from_pose
from appliance.objects.found import OTHER
from appliance.objects.instances import as_votes, instances_of
from appliance.objects.lattice import lattice_of
from appliance.objects.poses import END_OVER_END, LOOKS, Crop, crop_of, read, surfaces_of
from appliance.objects.stored import POINTNET, SEGMENTER
from train_sim.learning.muon import FullPrecisionMuon
from train_sim.recognition.examples import Example
from train_sim.recognition.losses import Aim, pose_losses, vote_labels, vote_losses
from train_sim.recognition.networks import Segmenter
from train_sim.recognition.run import Run
from train_sim.recognition.truth import NOBODY
from train_sim.shapes.parts import Parts

_SCENES_A_STEP, _CASES_A_STEP = 3, 64
_APART = 1.152  # scenes lie side by side in one lattice, a whole number of its largest voxels apart
_WAITING = 4 * _CASES_A_STEP  # so that a batch is of many scenes
_EASY = ("block", "coaster", OTHER)
_JITTER = np.repeat([0.004, np.radians(7)], 3)  # a frame of its own is wrong only in what it cannot yet see
_HALF_TURN = np.diag([-1.0, -1.0, 1.0, 1.0])
_LEARNING_RATES = 4e-3, 1e-3  # Muon's and AdamW's. At more, the heads shake by millimetres.


@dataclass
class _Case:
    crop: Crop
    aim: Aim
    frame: Transform
    looks: int
    taken: int = 0

    @property
    def is_first(self) -> bool:
        return self.taken % LOOKS == 0


class Trainer:
    def __init__(self, run: Run) -> None:
        self._run, self._kinds, self._networks = run, run.kinds, run.networks()
        self._optimisers = {name: _optimisers(network) for name, network in self._networks.items()}
        for optimiser, state in zip(self._every_optimiser(), run.optimisers, strict=False):
            optimiser.load_state_dict(state)
        # An owner's part may have a hand, and its mirror image is then another part.
        self._may_mirror = not any(
            isinstance(each, Parts) for t in run.tasks for each in (t.objects, t.supports)
        )
        self._cases: list[_Case] = []
        self._losses: dict[str, list[float]] = defaultdict(list)

    def step(self, examples: Sequence[Example], pace: float) -> None:
        """`pace` is a share of the full learning rate."""
        rng = np.random.default_rng([self._run.seed, 1, self._run.steps])
        chosen = rng.integers(len(examples), size=_SCENES_A_STEP)
        self._segment([examples[index].varied(rng, self._may_mirror) for index in chosen], pace)
        while len(self._cases) >= _WAITING:
            self._cases = [self._cases[index] for index in rng.permutation(len(self._cases))]
            batch, self._cases = self._cases[:_CASES_A_STEP], self._cases[_CASES_A_STEP:]
            self._pose(batch, pace, rng)
            self._cases += [case for case in batch if case.taken < case.looks]
        self._run.steps += 1

    def record(self, minutes: float) -> None:
        """Brings the run up to date."""
        self._run.weights = self._networks.state_dict()
        self._run.optimisers = [optimiser.state_dict() for optimiser in self._every_optimiser()]
        means = {name: float(np.mean(values)) for name, values in self._losses.items()}
        self._run.curves.append(means | {"minutes": minutes})
        self._losses.clear()

    def _segment(self, examples: list[Example], pace: float) -> None:
        counts = [len(example.points) for example in examples]
        shifts = np.repeat(np.outer(np.arange(len(examples)), (_APART, 0, 0)), counts, 0).astype(np.float32)
        lattice = lattice_of(np.concatenate([example.points for example in examples]) + shifts)
        links, origins = [torch.from_numpy(each) for each in lattice.links], lattice.origins - shifts
        answers = cast(Segmenter, self._networks[SEGMENTER]).answers(
            links, torch.from_numpy(lattice.features)
        )
        answers = answers.index_select(0, torch.from_numpy(lattice.slots))
        labels = np.concatenate([vote_labels(example, self._kinds) for example in examples])
        self._learn(
            SEGMENTER, vote_losses(answers, torch.from_numpy(origins), torch.from_numpy(labels)), pace
        )
        votes = np.split(as_votes(answers.detach().numpy(), origins), np.cumsum(counts)[:-1])
        for example, its_votes in zip(examples, votes, strict=True):
            self._cases += _cases(example, its_votes)

    def _pose(self, cases: list[_Case], pace: float, rng: Generator) -> None:
        frames = np.array([case.frame for case in cases])
        shown = [case.crop.shown(case.frame, case.is_first, rng) for case in cases]
        answers = self._networks[POINTNET](*(torch.from_numpy(np.array(x)) for x in zip(*shown, strict=True)))
        said = read(frames[:, None], answers.detach().numpy()[:, None])
        self._learn(POINTNET, pose_losses(answers, frames, said, [c.aim for c in cases], self._kinds), pace)
        jitters = from_pose(rng.normal(0, _JITTER, (len(cases), 6)) * rng.random((len(cases), 1)))
        following = said.frames @ jitters @ END_OVER_END[rng.integers(2, size=len(cases))]
        for case, frame in zip(cases, following, strict=True):
            case.taken += 1
            case.frame = case.crop.first_frame @ _HALF_TURN if case.is_first else frame

    def _learn(self, name: str, losses: dict[str, Tensor], pace: float) -> None:
        self._networks[name].zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        for optimiser, rate in zip(self._optimisers[name], _LEARNING_RATES, strict=True):
            optimiser.param_groups[0]["lr"] = pace * rate
            optimiser.step()
        for part, loss in losses.items():
            self._losses[f"{name}/{part}"].append(loss.item())

    def _every_optimiser(self) -> list[torch.optim.Optimizer]:
        return [optimiser for pair in self._optimisers.values() for optimiser in pair]


def _optimisers(network: nn.Module) -> tuple[torch.optim.Optimizer, ...]:
    inner = [p for name, p in network.named_parameters() if p.ndim == 2 and not name.startswith("head")]
    others = [p for p in network.parameters() if all(p is not matrix for matrix in inner)]
    muon = FullPrecisionMuon(inner, weight_decay=0.05, ns_steps=4)
    return muon, torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.0, fused=True)


def _cases(example: Example, votes: Array) -> Iterator[_Case]:
    if not example.truths:
        return
    surfaces, owned = surfaces_of(example.points), example.owners[example.owners != NOBODY]
    totals = np.bincount(owned, minlength=len(example.truths))
    for instance in instances_of(votes):
        owners = example.owners[instance.members]
        shares = np.bincount(owners[owners != NOBODY], minlength=len(totals))
        overlaps = shares / (totals + len(owners) - shares)
        aim = Aim(example.truths[np.argmax(overlaps)], bool(overlaps.max() > 0.5))
        crop = crop_of(instance, surfaces)
        yield _Case(crop, aim, crop.first_frame, _looks_at(aim))


def _looks_at(aim: Aim) -> int:
    """Most go to what has fallen. Gravity gives away the axis of what stands."""
    if not aim.is_whole or aim.truth.kind in _EASY:
        return 2
    return LOOKS if abs(aim.truth.twins[0, 2, 2]) > 0.99 else 2 * LOOKS
