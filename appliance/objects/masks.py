"""Where the objects that were found show in one depth view."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from appliance.geometry import Array, invert, transform_points
from appliance.objects.found import Found
from appliance.objects.lattice import labels_at
from appliance.perception.depth import View
from appliance.perception.scene import Scene

_TABLE_NOISE = 0.002


@dataclass(frozen=True, eq=False)
class Detection:
    found: Found  # with its class and confidence
    box: tuple[int, int, int, int]  # left, top, right and bottom, in pixels; the last two lie just outside
    mask: Array  # (rows, columns) of the whole image. A pixel without depth is in no mask.


def detections(found: Sequence[Found], scene: Scene, view: View) -> list[Detection]:
    """The view is in the scene's world. What it does not show is left out."""
    if not found:
        return []
    places = transform_points(invert(scene.world_from_table), view.points())
    numbers = np.repeat(np.arange(len(found)), [len(each.points) for each in found])
    labels = labels_at(places, np.concatenate([each.points for each in found]), numbers)
    image = np.zeros(view.image.depth.shape, np.int16)
    image[view.image.depth > 0] = np.where(places[:, 2] > _TABLE_NOISE, labels + 1, 0)
    return [
        Detection(found[number], (box[1].start, box[0].start, box[1].stop, box[0].stop), image == number + 1)
        for number, box in enumerate(ndimage.find_objects(image))
        if box
    ]
