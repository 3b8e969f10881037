"""How often a cycle picks a stranger, and how often it takes one of its own objects for one.

    python -m tests.appliance.cycle.stranger_survey [SCENES]

Half the tables have two strangers and any supports. On the others they are dumped with two true objects.
"""

import sys
from collections import Counter

import numpy as np

from appliance.config import CellConfig
from appliance.cycle.survey import Survey, Surveyor
from appliance.focus import Focus, Voxels
from appliance.geometry import invert
from appliance.objects.recogniser import recogniser_for
from appliance.planner import planner_for
from tests.appliance.cycle.evidence_survey import looks_at
from train_sim.recognition.truth import owners_of
from train_sim.scenes import arrange, draw
from train_sim.shapes.families import make
from train_sim.task_file import load_task

LOOKALIKES = {
    "mugs": ("can", "tin", "jar", "bowl"),
    "bottles": ("can", "tin", "carton", "packet"),
    "blocks": ("can", "tin", "carton", "bottle"),
}


def main(scenes=50):
    config = CellConfig()
    for name, kinds in LOOKALIKES.items():
        task, planner, rng = load_task(name), planner_for(name, config), np.random.default_rng(1)
        surveyor, counts = Surveyor(recogniser_for(name, config), name, planner.goal), Counter()
        for own in (0, 2) * int(scenes):
            shapes = [make(kind, rng) for kind in (*task.objects.kinds * own, *rng.choice(kinds, 2))]
            things = arrange(draw(task.supports, rng), shapes, rng)
            survey = Survey(surveyor, looks_at(things, rng), config, 1)
            focus, scene = (
                Focus(strangers=Voxels.of(*(each.points for each in survey.strangers))),
                survey.scene,
            )
            if own:
                owners = owners_of(scene.starts, things, invert(scene.world_from_table))
                barred = focus.strangers.contains(scene.starts)
                for index in (i for i, thing in enumerate(things) if thing.shape.kind in task.objects.kinds):
                    counts["true objects"] += 1
                    counts["of them left"] += bool(
                        2 * barred[owners == index].sum() > np.sum(owners == index)
                    )
            else:
                counts["tables of strangers"] += 1
                counts["picked by the policy alone"] += planner.decide(survey.cloud).plan is not None
                counts["picked"] += planner.decide(survey.cloud, focus=focus).plan is not None
        print(f"{name}: {dict(counts)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
