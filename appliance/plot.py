"""A picture of a decision: the cloud with the hand at both poses, and what each level saw and chose."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from scipy.spatial import ConvexHull

from appliance.errors import InputError, describe
from appliance.geometry import Array, Points, Transform, invert, transform_points
from appliance.hand import Hand
from appliance.hse3s.actions import Aim, Spin, Stay
from appliance.hse3s.gaze import draw
from appliance.hse3s.trials import Glance
from appliance.objects.found import BOX_EDGES, Found, ObjectReport
from appliance.perception.scene import Scene
from appliance.placing import in_load
from appliance.plan import Decision, Plan

_PICK, _PLACE, _CHOICE = "#e4572e", "#17a398", "#ff2d2d"
_OBJECT, _AT_GOAL = "#7b2cbf", "#2b7a0b"
_MAPS = (("along z", 0, 1), ("along y", 0, 2), ("along x", 1, 2))  # and the axes across and down each


def save_plot(
    decision: Decision, hand: Hand, title: str, path: Path, objects: Sequence[tuple[Found, ObjectReport]] = ()
) -> None:
    scene, plan = decision.scene, decision.plan
    figure = Figure(figsize=(17, 10.5 if plan else 5.5), layout="constrained")
    verdict = f"value {plan.value:.2f}" if plan else decision.reason and decision.reason.value
    figure.suptitle(f"{title}: {decision.status}, {verdict}", fontsize=14, parse_math=False)
    if plan:
        above, below = np.ravel(np.array(figure.subfigures(2, 1, height_ratios=(1.1, 1))))
        top = _draw_overview(above, scene, plan, hand)
        _draw_glances(below, scene, plan.glances)
    else:
        _draw_cloud(top := figure.add_subplot(), scene, "From above")
    for found, report in objects:
        draw_object(top, found, report)
    try:
        figure.savefig(path, dpi=95)
    except OSError as error:
        raise InputError(f"{path}: {describe(error)}") from error


def draw_object(axes: Axes, found: Found, report: ObjectReport) -> None:
    """From above: its box, with a line from its base to a dot on its top."""
    colour, corners = _AT_GOAL if report.at_goal else _OBJECT, found.corners()[:, :2]
    axes.plot(*corners[BOX_EDGES].T, color=colour, linewidth=0.6)
    axes.plot(*np.array([found.base, found.top])[:, :2].T, "-o", color=colour, markevery=[1], markersize=3)
    label = f"{report.id} {report.kind} {report.confidence:.2f}{', at goal' if report.at_goal else ''}"
    place = tuple(corners[np.argmax(corners[:, 1])])
    paper = {"facecolor": "white", "alpha": 0.7, "pad": 0.5, "linewidth": 0}
    axes.annotate(label, place, color=colour, fontsize=8, ha="center", va="bottom", bbox=paper)


def _draw_overview(figure: SubFigure, scene: Scene, plan: Plan, hand: Hand) -> Axes:
    """Returns the view from above."""
    pick, place = invert(scene.world_from_table) @ np.array([plan.world_from_pick, plan.world_from_place])
    held = scene.fine.points[in_load(plan.load, pick, scene.fine.points)]
    placed = transform_points(place @ invert(pick), held)
    top, along, across, standing = figure.subplots(1, 4, width_ratios=(1.5, 1, 1, 1))

    _draw_cloud(top, scene, "From above (grey: bare table)")
    top.scatter(placed[:, 0], placed[:, 1], s=1, color=_PLACE)
    _draw_hand(top, hand, plan.opening, pick, _PICK, "pick")
    _draw_hand(top, hand, plan.opening, place, _PLACE, "place")
    top.legend(loc="upper right")

    for axes, order, name in (
        (along, [0, 2, 1], "Pick, between the fingers"),
        (across, [1, 2, 0], "Pick, from the side"),
    ):
        view_from_tcp = np.eye(4)[[*order, 3]] * np.array([[1], [-1], [1], [1]])
        points = transform_points(view_from_tcp @ invert(pick), scene.fine.points)
        _scatter(axes, points[np.abs(points[:, 2]) < 0.07], "#bbbbbb")
        _scatter(
            axes,
            points[np.abs(points[:, 2]) < (hand.pad.max[1] if axes is along else plan.opening / 2)],
            "#1d3557",
        )
        _draw_hand(axes, hand, plan.opening, view_from_tcp, _PICK)
        axes.set(title=name, xlim=(-0.12, 0.12), ylim=(-0.16, 0.15), aspect="equal")

    bearing = np.arctan2(place[1, 2], place[0, 2])
    level = np.array(
        [
            (np.cos(bearing), np.sin(bearing), 0, 0),
            (0, 0, 1, 0),
            (np.sin(bearing), -np.cos(bearing), 0, 0),
            (0, 0, 0, 1),
        ]
    )
    level[:3, 3] = -level[:3, :2] @ (place @ plan.load.tcp_from_object)[:2, 3]
    points = transform_points(level, scene.fine.points)
    _scatter(standing, points[np.abs(points[:, 2]) < 0.05], "#bbbbbb")
    _scatter(standing, transform_points(level, placed), _PLACE)
    _draw_hand(standing, hand, plan.opening, level @ place, _PLACE)
    standing.axhline(0, color="black", linewidth=1)
    standing.set(title="Place, from the side", xlim=(-0.16, 0.12), ylim=(-0.02, 0.34), aspect="equal")
    return top


def _draw_cloud(axes: Axes, scene: Scene, title: str) -> None:
    (left, near, _), (right, far, _) = scene.cell_centres[0, 0], scene.cell_centres[-1, -1]
    axes.imshow(scene.bare.T, origin="lower", extent=(left, right, near, far), cmap="Greys", vmin=0, vmax=6)
    points = scene.fine.points[np.argsort(scene.fine.points[:, 2])]
    axes.scatter(points[:, 0], points[:, 1], c=points[:, 2], s=1, cmap="cividis")
    axes.set(
        title=title,
        xlim=(left, right),
        ylim=(near, far),
        aspect="equal",
        xlabel="metres, in the table's frame",
    )


def _scatter(axes: Axes, points: Points, colour: str) -> None:
    axes.scatter(points[:, 0], points[:, 1], s=1.5, color=colour)


def _draw_hand(
    axes: Axes, hand: Hand, opening: float, view_from_tcp: Transform, colour: str, label: str = ""
) -> None:
    for box, mirror in product(hand.boxes(opening), (1, -1)):
        corners = transform_points(view_from_tcp, np.array(list(product(*box.T))) * (mirror, 1, 1))[:, :2]
        axes.fill(
            *corners[ConvexHull(corners).vertices].T, color=colour, alpha=0.3, linewidth=0.5, label=label
        )
        label = ""


def _draw_glances(figure: SubFigure, scene: Scene, glances: tuple[Glance, ...]) -> None:
    figure.suptitle("Each gaze as three height maps. A cross is the position chosen, a line the direction.")
    for column, glance in zip(np.transpose(np.array(figure.subplots(3, len(glances)))), glances, strict=True):
        gaze = glance.level.gaze
        maps = draw(scene, gaze, glance.table_from_gaze[None])[0]
        low, high = gaze.centre + np.multiply.outer((-0.5, 0.5), gaze.sides)
        column[0].set_title(f"{glance.level.name}\n{100 * gaze.sides[0]:.3g} cm", fontsize=10)
        for axes, image, (name, u, v) in zip(column, maps[::2], _MAPS, strict=True):
            limits = {"xlim": (low[u], high[u]), "ylim": (high[v], low[v])}
            axes.imshow(
                image, extent=(low[u], high[u], high[v], low[v]), cmap="gray", vmin=0, vmax=255, aspect="auto"
            )
            _mark_choice(axes, glance, [u, v])
            axes.set(
                xticks=[], yticks=[], ylabel=name if glance is glances[0] else "", box_aspect=1, **limits
            )


def _mark_choice(axes: Axes, glance: Glance, plane: list[int]) -> None:
    action, motion = glance.level.action, invert(glance.table_from_gaze) @ glance.table_from_choice
    length = 0.4 * min(glance.level.gaze.sides)
    if isinstance(action, Aim | Spin):
        line: Array = (
            np.outer((0, 1), motion[plane, 2])
            if isinstance(action, Aim)
            else np.outer((-1, 1), motion[plane, 0])
        )
        axes.plot(*(length * line).T, color=_CHOICE, linewidth=2)
    elif not isinstance(action, Stay):
        axes.plot(*motion[plane, 3], "+", color=_CHOICE, markersize=12, markeredgewidth=2)
