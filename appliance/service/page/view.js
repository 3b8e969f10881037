// The cell in 3D. It is drawn only when something has changed.

import { $, percent } from "./dom.js";
import { cage, cloud, dashes, hand, limbs, PICK, PLACE, robot, surroundings, zone } from "./models.js";
import { Painter } from "./painter.js";
import { add, apply, chain, IDENTITY, onPlane, screenFromBase } from "./space.js";

const [A_TAP, A_FINGER] = [6, 14]; // in pixels: how far it may slide, and how near it must come
const FORBIDDEN = [0.81, 0.15, 0.19, 0.3];
const [FOUND, AT_GOAL, CHOSEN] = [[0.45, 0.52, 0.62], [0.07, 0.62, 0.38], [0.13, 0.4, 0.9]];

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class View {
  #shown = {}; // sight, report, isLive, phase, posture, objects and chosen; and a lesson's preview, tapped and forbidden
  onTap = () => {}; // with a point in the base frame
  #orbit = { azimuth: -1.15, elevation: 0.45, distance: 2.05 };
  #painter;
  #cell;
  #meshes;
  #tapped = [];
  #carried; // the request whose object was last seen in the hand
  #due = false;

  constructor() {
    const canvas = $("view");
    const gl = canvas.getContext("webgl");
    if (!gl) {
      $("caption").prepend("This browser has no WebGL, so there is no 3D view. ");
      return;
    }
    this.#painter = new Painter(gl);
    canvas.addEventListener("webglcontextlost", (event) => event.preventDefault()); // so that it comes back
    canvas.addEventListener("webglcontextrestored", () => {
      this.#painter = new Painter(gl);
      this.#redraw();
    });
    new ResizeObserver(() => this.#redraw()).observe(canvas);
    let first, last;
    canvas.onpointerdown = (event) => canvas.setPointerCapture((first = last = event).pointerId);
    canvas.onpointerup = (event) => {
      const isTap = first && Math.hypot(event.clientX - first.clientX, event.clientY - first.clientY) < A_TAP;
      if (isTap && this.#cell && this.#shown.sight && this.#shown.isLive) this.onTap(this.#pointAt(event));
    };
    canvas.onpointermove = (event) => {
      if (!event.buttons || event.pointerId !== last?.pointerId) return;
      this.#turn((last.clientX - event.clientX) / 200, (event.clientY - last.clientY) / 200, 1);
      last = event;
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.#turn(0, 0, Math.exp(event.deltaY / 1000));
    };
    $("nearer").onclick = () => this.#turn(0, 0, 0.8);
    $("farther").onclick = () => this.#turn(0, 0, 1.25);
  }

  furnish(figure) {
    this.#cell = { figure, fixed: surroundings(figure), limbs: limbs(figure) };
    this.#redraw();
  }

  show(changes) {
    if (Object.entries(changes).every(([name, value]) => this.#shown[name] === value)) return;
    Object.assign(this.#shown, changes);
    if (this.#sight && this.#sight !== this.#meshes?.of) {
      const { points, plan } = this.#sight;
      this.#meshes = { of: this.#sight, others: cloud(points), load: cloud(plan?.load ?? []), path: dashes(plan?.path ?? []) };
    }
    if ("tapped" in changes) this.#tapped = cloud(changes.tapped ?? []);
    this.#redraw();
  }

  get #sight() {
    return (this.#shown.isLive && this.#shown.preview) || this.#shown.sight;
  }

  // With its distance from the eye.
  pixelOf(point, screen = this.#cell && this.#screen($("view").clientWidth / $("view").clientHeight)) {
    if (!screen) return null;
    const [x, y, , w] = apply(screen, point);
    return { x: ((1 + x / w) * $("view").clientWidth) / 2, y: ((1 - y / w) * $("view").clientHeight) / 2, distance: w };
  }

  // The point that is nearest the eye, of those under the finger. Without any, the table's.
  #pointAt({ offsetX, offsetY }) {
    const { clientWidth: width, clientHeight: height } = $("view");
    const screen = this.#screen(width / height);
    const at = [(2 * offsetX) / width - 1, 1 - (2 * offsetY) / height];
    const { points, plan } = this.#shown.sight;
    const near = [...points, ...(plan?.load ?? []).map((point) => apply(plan.base_from_pick, point).slice(0, 3))]
      .map((point) => {
        const { x, y, distance } = this.pixelOf(point, screen);
        return { point, distance, off: Math.hypot(x - offsetX, y - offsetY) };
      })
      .filter(({ off }) => off < A_FINGER)
      .sort((a, b) => a.distance + 0.01 * a.off - b.distance - 0.01 * b.off);
    return near[0]?.point ?? onPlane(screen, at, this.#cell.figure.workspace.min[2]);
  }

  #turn(sideways, upwards, zoom) {
    const orbit = this.#orbit;
    orbit.azimuth += sideways;
    orbit.elevation = clamp(orbit.elevation + upwards, 0.05, 1.5);
    orbit.distance = clamp(orbit.distance * zoom, 0.6, 5);
    this.#redraw();
  }

  #redraw() {
    if (this.#due || !this.#painter || !this.#cell) return;
    this.#due = true;
    requestAnimationFrame(() => {
      this.#due = false;
      this.#draw();
    });
  }

  #draw() {
    const canvas = $("view");
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * Math.max(devicePixelRatio, 1.5)));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const { figure, fixed, limbs } = this.#cell;
    const { posture, isLive, forbidden = [], objects = [], chosen } = this.#shown;
    const arm = posture && isLive ? robot(figure, limbs, posture) : [];
    const lesson = [{ mesh: this.#tapped, pose: IDENTITY, colour: PICK, points: true }, ...forbidden.map((each) => zone(each, FORBIDDEN))];
    const cages = objects.flatMap((each) => (each === chosen ? cage(each, CHOSEN, 0.004) : cage(each, each.at_goal ? AT_GOAL : FOUND, 0.0016)));
    const things = [...arm, ...(isLive ? [...lesson, ...cages] : []), ...(this.#sight ? this.#seen() : [])];
    const shadows = things.filter((item) => isSolid(item) && !item.shadowless).map((item) => ({ ...item, shadow: true, colour: [0.84, 0.87, 0.91] }));
    const items = [...fixed, ...shadows, ...things];
    const screen = this.#screen(width / height);
    // What can be seen through comes last.
    this.#painter.paint([...items.filter(isSolid), ...items.filter((item) => !isSolid(item))], screen, figure.workspace.min[2]);
    for (const step of ["pick", "place"]) this.#tag(step, screen);
  }

  // The chosen object is drawn where the cell believes it is: at the pick, in the hand, or at the place.
  #seen() {
    const [sight, { posture, phase, report, isLive }] = [this.#sight, this.#shown];
    const { figure } = this.#cell;
    const others = { mesh: this.#meshes.others, pose: IDENTITY, colour: [0.42, 0.52, 0.68], points: true };
    if (!sight.plan) return [others];
    const { base_from_pick: pick, base_from_place: place, opening_m } = sight.plan;
    const load = (pose, colour) => ({ mesh: this.#meshes.load, pose, colour, points: true });
    const isHeld = isLive && posture?.holding;
    const isPut = isLive && !isHeld && (report.status === "placed" || (report.status === "running" && this.#carried === report.request_id));
    if (isHeld && phase === "place") this.#carried = report.request_id;
    const fingers = { ...figure.hand, body: [] };
    return [
      others,
      isHeld ? load(chain(posture.base_from_links.at(-1), figure.flange_from_tcp), PICK) : load(pick, isPut ? [...PICK, 0.2] : PICK),
      load(place, isPut ? PLACE : [...PLACE, 0.35]),
      { mesh: this.#meshes.path, pose: IDENTITY, colour: [0.15, 0.42, 0.85, 0.9] },
      ...hand(fingers, pick, opening_m, [...PICK, 0.4]),
      ...hand(fingers, place, opening_m, [...PLACE, 0.4]),
    ];
  }

  #screen(aspect) {
    const { min, max } = this.#cell.figure.workspace;
    const { azimuth, elevation, distance } = this.#orbit;
    // From afar the whole arm is in view, and from near by the table.
    const wide = clamp((distance - 0.8) / 1.2, 0, 1);
    const target = [0, 1].map((axis) => (0.5 - 0.12 * wide) * (min[axis] + max[axis])).concat(min[2] + 0.05 + 0.23 * wide);
    const towards = [Math.cos(azimuth) * Math.cos(elevation), Math.sin(azimuth) * Math.cos(elevation), Math.sin(elevation)];
    return screenFromBase(add(target, towards, distance), target, aspect);
  }

  #tag(step, screen) {
    const [tag, chosen] = [$(`${step}-tag`), this.#sight?.answer[step]];
    tag.hidden = !chosen;
    if (!chosen) return;
    // On the way up from the pick, and down to the place, where it hides nothing.
    const { x, y } = this.pixelOf(this.#sight.plan.path.at(step === "pick" ? 1 : -2) ?? chosen.pose.slice(0, 3), screen);
    tag.textContent = `${step === "pick" ? "Pick" : "Place"} ${this.#sight.plan.shown ? "as shown" : percent(chosen.value)}`;
    Object.assign(tag.style, { left: `${x}px`, top: `${y}px` });
  }
}

const isSolid = (item) => item.colour.length === 3;
