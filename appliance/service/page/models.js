// The cell's things as items for the painter.

import { add, chain, CUBE, cross, cylinder, dot, fill, fromPose, IDENTITY, shift, unit } from "./space.js";

export const PICK = [1, 0.53, 0.14];
export const PLACE = [0.05, 0.72, 0.66];
const [METAL, JOINT, CAP, DARK] = [[0.88, 0.9, 0.93], [0.42, 0.46, 0.52], [0.55, 0.76, 0.93], [0.2, 0.23, 0.28]];
const TUBES = ["upper_arm", "forearm", "flange", "base"];
const GRID = 0.1;
const PATCH = 0.006;

const box = (bounds, colour, pose = IDENTITY) => ({ mesh: CUBE, pose: chain(pose, fill(bounds)), colour });

export const zone = ({ pose, size }, colour) => box({ min: add([0, 0, 0], size, -0.5), max: add([0, 0, 0], size, 0.5) }, colour, fromPose(pose));

// In its own frame. A mug's pose is that of its body, and its size takes in the handle.
export function boundsOf({ class: kind, size: [x, y, z] }) {
  const handle = kind === "mug" ? Math.max(x - y, 0) / 2 : 0;
  return { min: [handle - x / 2, -y / 2, 0], max: [handle + x / 2, y / 2, z] };
}

// The edges of an object's box.
export function cage(object, colour, thickness) {
  const [{ min, max }, pose] = [boundsOf(object), fromPose(object.pose)];
  return [0, 1, 2].flatMap((axis) =>
    [[min, min], [min, max], [max, min], [max, max]].map((sides) => {
      const end = (along, grown) => along.map((_, index) => [along, ...sides][(index + 3 - axis) % 3][index] + grown);
      return { ...box({ min: end(min, -thickness / 2), max: end(max, thickness / 2) }, colour, pose), shadowless: true };
    }),
  );
}

export function surroundings({ workspace, regions, obstacles }) {
  const floor = workspace.min[2];
  const slab = (min, max, top, colour, thickness = 0.0002) =>
    box({ min: [min[0], min[1], floor + top - thickness], max: [max[0], max[1], floor + top] }, colour);
  const outline = ({ min, max }, width, top, colour) =>
    [[min, [max[0], min[1]]], [min, [min[0], max[1]]], [[min[0], max[1]], max], [[max[0], min[1]], max]].map(
      ([from, to]) => slab(add(from, [-1, -1], width), add(to, [1, 1], width), top, colour),
    );
  const low = [0, 1].map((axis) => Math.min(workspace.min[axis] - 0.07, -0.14));
  const high = [0, 1].map((axis) => Math.max(workspace.max[axis] + 0.07, 0.14));
  const items = [slab(low, high, 0, [0.91, 0.93, 0.95], 0.03), slab(workspace.min, workspace.max, 0.0003, [1, 1, 1])];
  for (const axis of [0, 1]) {
    for (let at = workspace.min[axis] + GRID; at < workspace.max[axis] - 0.01; at += GRID) {
      const [from, to] = [[...workspace.min], [...workspace.max]];
      [from[axis], to[axis]] = [at - 0.001, at + 0.001];
      items.push(slab(from, to, 0.0006, [0.89, 0.91, 0.94]));
    }
  }
  return [
    ...items,
    ...outline(workspace, 0.0015, 0.0009, [0.66, 0.72, 0.8]),
    ...Object.values(regions).flatMap((region) => outline(region, 0.0015, 0.001, [0.3, 0.55, 0.9])),
    ...obstacles.map((obstacle) => box(obstacle, [0.5, 0.56, 0.65, 0.3])),
  ];
}

// A little slimmer than the capsules, which bound the arm with room to spare.
export function limbs(figure) {
  return figure.limbs.flatMap(({ name, link, start, end, radius }) => {
    if (TUBES.includes(name)) return [{ link, mesh: cylinder(start, end, 0.8 * radius, 0.01), colour: METAL }];
    if (link === 6 || name === "forearm_root") {
      return [{ link, mesh: cylinder(start, end, 0.9 * radius, 0.006), colour: link === 6 ? DARK : JOINT }];
    }
    return [
      { link, mesh: cylinder(start, end, 0.93 * radius, 0.2 * radius), colour: JOINT },
      { link, mesh: cylinder(start, end, 0.82 * radius, 0.42 * radius), colour: CAP },
    ];
  });
}

export function robot(figure, parts, { base_from_links, opening_m }) {
  const flange = base_from_links.at(-1);
  return [
    ...parts.map((part) => ({ ...part, pose: base_from_links[part.link] })),
    box(figure.camera, METAL, chain(flange, figure.flange_from_camera)),
    ...hand(figure.hand, chain(flange, figure.flange_from_tcp), opening_m, DARK),
  ];
}

export function hand({ stroke, advance, pad, finger, body }, baseFromTcp, opening, colour) {
  const [, forward] = advance.findLast(([from]) => from <= opening) ?? advance[0];
  const travel = shift([(opening - stroke) / 2, 0, forward]);
  return [1, -1].flatMap((side) => {
    const half = chain(baseFromTcp, shift([0, 0, 0], [side, 1, 1]));
    return [
      ...[pad, ...finger].map((part) => box(part, colour, chain(half, travel))),
      ...body.map((part) => box(part, colour, half)),
    ];
  });
}

// Each point with the normal of the surface around it, so that a cloud can be lit like a solid.
export function cloud(points) {
  const key = ([x, y, z]) => [x, y, z].reduce((sum, value) => 2048 * sum + Math.floor(value / PATCH), 0);
  const patches = new Map();
  for (const point of points) patches.get(key(point))?.push(point) ?? patches.set(key(point), [point]);
  return [...patches.values()].flatMap((patch) => {
    const around = [-1, 0, 1].flatMap((x) => [-1, 0, 1].flatMap((y) => [-1, 0, 1].map((z) => [x, y, z])));
    const normal = normalOf(around.flatMap((step) => patches.get(key(add(patch[0], step, PATCH))) ?? []));
    return patch.flatMap((point) => [...point, ...normal]);
  });
}

// Across the two directions in which the points spread most.
function normalOf(points) {
  const mean = points.reduce((sum, point) => add(sum, point, 1 / points.length), [0, 0, 0]);
  const offsets = points.map((point) => add(point, mean, -1));
  const [x, y, z] = [0, 1, 2].map((axis) => offsets.reduce((row, offset) => add(row, offset, offset[axis]), [0, 0, 0]));
  const normal = [cross(x, y), cross(y, z), cross(z, x)].sort((a, b) => dot(b, b) - dot(a, a))[0];
  return dot(normal, normal) ? unit(normal) : [0, 0, 1];
}

export function dashes(waypoints) {
  return waypoints.slice(1).flatMap((end, index) => {
    const leg = add(end, waypoints[index], -1);
    const count = Math.round(Math.hypot(...leg) / 0.02);
    const at = (step) => add(waypoints[index], leg, step / count);
    return Array.from({ length: count }, (_, step) => cylinder(at(step), at(step + 0.55), 0.0016, 0, 4)).flat();
  });
}
