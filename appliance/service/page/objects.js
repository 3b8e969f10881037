// The last look's objects. The operator chooses one, in the list or in the picture, and has it picked.

import { get } from "./api.js";
import { $, element, percent, words } from "./dom.js";
import { boundsOf } from "./models.js";
import { add, dot, fromPose } from "./space.js";

const A_TAP = 0.02; // how far from an object's box it may be

export class Objects {
  #view;
  #listing = { objects: [] };
  #chosenId = null;
  #state = null; // the cell's
  #asked = 0;

  constructor(view, command) {
    this.#view = view;
    $("pick-it").onclick = () => {
      const order = { task: this.#listing.task, object_id: this.#chosenId, wait: false };
      if (confirm("The arm will pick this object and place it. Is everyone out of the cell?")) command("/pick_place", order);
    };
  }

  async refresh() {
    const asked = ++this.#asked;
    const listing = await get("/objects");
    if (asked !== this.#asked) return; // a later answer is on its way
    this.#listing = listing;
    this.#show();
  }

  follow(state) {
    if (state === this.#state) return;
    this.#state = state;
    this.#show();
  }

  // In a heap boxes overlap, and the smaller is the harder to hit.
  tap(point) {
    const hit = this.#listing.objects.filter((each) => distance(each, point) < A_TAP);
    hit.sort((a, b) => distance(a, point) - distance(b, point) || Math.hypot(...a.size) - Math.hypot(...b.size));
    this.#choose(hit[0]?.id);
  }

  #choose(id) {
    this.#chosenId = id === this.#chosenId ? null : id;
    this.#show();
  }

  #show() {
    const { objects, task } = this.#listing;
    const chosen = objects.find(({ id }) => id === this.#chosenId);
    const rows = [...objects].sort((a, b) => a.id - b.id).map((each) => {
      const size = each.size.map((side) => Math.round(1000 * side)).join(" × ");
      const title = `${size} mm, ${percent(each.confidence)} sure${each.at_goal ? ", at its goal" : ""}`;
      const properties = { title, className: each.at_goal ? "placed" : "", ariaPressed: each === chosen, onclick: () => this.#choose(each.id) };
      return element("li", {}, element("button", properties, words(each.class), element("small", {}, each.at_goal ? `${each.id} ✓` : each.id)));
    });
    $("object-list").replaceChildren(...rows);
    $("objects").hidden = !objects.length;
    Object.assign($("pick-it"), { hidden: !chosen, disabled: this.#state !== "ready", title: `With the task ${task}` });
    this.#view.show({ objects, chosen });
  }
}

function distance(object, point) {
  const [{ min, max }, pose] = [boundsOf(object), fromPose(object.pose)];
  const offset = add(point, object.pose.slice(0, 3), -1);
  const along = [0, 1, 2].map((axis) => dot(offset, pose.map((row) => row[axis])));
  return Math.hypot(...along.map((at, axis) => Math.max(min[axis] - at, at - max[axis], 0)));
}
