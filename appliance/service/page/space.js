// Vectors, 4 x 4 transforms by rows, and the two solids that everything is made of.

export const add = (a, b, times = 1) => a.map((value, axis) => value + times * b[axis]);
export const dot = (a, b) => a.reduce((sum, value, axis) => sum + value * b[axis], 0);
export const cross = ([a, b, c], [x, y, z]) => [b * z - c * y, c * x - a * z, a * y - b * x];
export const unit = (a) => a.map((value) => value / Math.hypot(...a));

export const apply = (transform, point) => transform.map((row) => dot(row, [...point, 1]));
export const chain = (...transforms) =>
  transforms.reduce((a, b) => a.map((row) => row.map((_, column) => dot(row, b.map((other) => other[column])))));
export const shift = ([x, y, z], [u, v, w] = [1, 1, 1]) => [[u, 0, 0, x], [0, v, 0, y], [0, 0, w, z], [0, 0, 0, 1]];
export const IDENTITY = shift([0, 0, 0]);

// From a position and a rotation vector, by Rodrigues' formula.
export function fromPose(pose) {
  const angle = Math.hypot(...pose.slice(3));
  const axis = angle ? unit(pose.slice(3)) : [0, 0, 1];
  const columns = IDENTITY.slice(0, 3).map((row) => {
    const across = cross(axis, row.slice(0, 3));
    return add(add(row.slice(0, 3), across, Math.sin(angle)), cross(axis, across), 1 - Math.cos(angle));
  });
  return [...[0, 1, 2].map((row) => [...columns.map((column) => column[row]), pose[row]]), [0, 0, 0, 1]];
}

// The point at that height which the screen shows at x and y.
export function onPlane(screen, [x, y], height) {
  const [[a, b, c, d], [e, f, g, h]] = [add(screen[0], screen[3], -x), add(screen[1], screen[3], -y)];
  const [u, v, determinant] = [c * height + d, g * height + h, a * f - b * e];
  return [(b * v - f * u) / determinant, (e * u - a * v) / determinant, height];
}

export function screenFromBase(eye, target, aspect) {
  const back = unit(add(eye, target, -1));
  const right = unit(cross([0, 0, 1], back));
  const eyeFromBase = [...[right, cross(back, right), back].map((axis) => [...axis, -dot(axis, eye)]), [0, 0, 0, 1]];
  const [focal, near, far] = [3.9 * Math.min(1, 0.85 * aspect), 0.2, 10];
  const depth = [0, 0, (far + near) / (near - far), (2 * far * near) / (near - far)];
  return chain([[focal / aspect, 0, 0, 0], [0, focal, 0, 0], depth, [0, 0, -1, 0]], eyeFromBase);
}

// A mesh is a flat list: a position and a normal for each corner of each triangle.
const quad = (a, b, c, d) => [a, b, c, a, c, d].flat();

export const CUBE = [0, 1, 2].flatMap((axis) =>
  [0, 1].flatMap((side) => {
    const turned = (vector) => vector.map((_, index) => vector[(index + 3 - axis) % 3]);
    const corner = (u, v) => [...turned([side, u, v]), ...turned([2 * side - 1, 0, 0])];
    return quad(corner(0, 0), corner(1, 0), corner(1, 1), corner(0, 1));
  }),
);

// From the unit cube to a box.
export const fill = ({ min, max }) => shift(min, add(max, min, -1));

// With rounded edges, and `overhang` beyond each end.
export function cylinder(start, end, radius, overhang = 0, sides = 28) {
  const along = unit(add(end, start, -1));
  const u = unit(cross(along, Math.abs(along[2]) < 0.9 ? [0, 0, 1] : [1, 0, 0]));
  const v = cross(along, u);
  const edge = 0.3 * radius;
  const rings = [-4, -4, -3, -2, -1, -1e-6, 1e-6, 1, 2, 3, 4, 4].map((step, index, all) => ({
    centre: add(step < 0 ? start : end, along, Math.sign(step) * (overhang - edge)),
    slope: (step * Math.PI) / 8,
    reach: index % (all.length - 1) ? radius - edge : 0,
  }));
  const corner = ({ centre, slope, reach }, side) => {
    const angle = (2 * Math.PI * side) / sides;
    const out = add(add([0, 0, 0], u, Math.cos(angle)), v, Math.sin(angle));
    const normal = add(add([0, 0, 0], out, Math.cos(slope)), along, Math.sin(slope));
    return [...add(add(centre, out, reach), normal, edge), ...normal];
  };
  return rings.slice(1).flatMap((ring, index) =>
    Array.from({ length: sides }, (_, side) =>
      quad(corner(rings[index], side), corner(rings[index], side + 1), corner(ring, side + 1), corner(ring, side)),
    ).flat(),
  );
}
