// During a help request: the operator taps an object, and shows what to do with it.

import { Refusal, request } from "./api.js";
import { $, element, notify } from "./dom.js";
import { dot, fromPose } from "./space.js";

const [STEP, TURN] = [0.003, Math.PI / 18];
// Each is a motion of the hand in its own frame.
const ADJUSTMENTS = {
  Depth: [0, 0, STEP, 0, 0, 0],
  Along: [0, STEP, 0, 0, 0, 0],
  Across: [STEP, 0, 0, 0, 0, 0],
  Tilt: [0, 0, 0, TURN, 0, 0],
  Turn: [0, 0, 0, 0, 0, TURN],
};

const zOf = (pose) => fromPose(pose).slice(0, 3).map((row) => row[2]);

export class Lesson {
  #view;
  #helpId = null;
  #state = {}; // point, points, showings, chosen, preview, marking and corrections
  #asked = 0;

  constructor(view) {
    this.#view = view;
    $("adjust").append(
      ...Object.entries(ADJUSTMENTS).map(([name, motion]) => {
        const button = (sign, text) =>
          element("button", { ariaLabel: `${name} ${sign < 0 ? "less" : "more"}`, onclick: () => this.#adjust(motion.map((part) => sign * part)) }, text);
        return element("li", {}, element("small", {}, name), button(-1, "−"), button(1, "+"));
      }),
    );
    $("mark").onclick = () => this.#set({ marking: !this.#state.marking });
    $("use").onclick = () => this.#store("PUT", "/help/correction", { showing: this.#state.preview.showing });
    $("forbid").onclick = () => this.#store("POST", "/help/forbid", { point: this.#state.point });
    $("take-back").onclick = () => this.#store("DELETE", "/help/corrections");
  }

  get isOpen() {
    return this.#helpId !== null;
  }

  // Only a request that came of a decision has a scene to correct.
  async follow(help) {
    const id = help?.request_id ? help.id : null;
    if (id === this.#helpId) return;
    [this.#helpId, this.#state] = [id, {}];
    this.#asked++;
    this.#set({});
    if (id) this.#set((await this.#ask("GET", "/help/corrections", undefined, () => {})) ?? { closed: true });
  }

  async tap(point) {
    if (this.#state.marking) return this.#preview({ showing: { ...this.#state.preview.showing, spot: point.slice(0, 2) } });
    const answer = await this.#ask("POST", "/help/proposals", { point });
    if (!answer) return;
    this.#set({ ...answer, point, preview: null });
    if (answer.showings.length) this.#choose(0);
  }

  #choose(chosen) {
    this.#preview({ showing: this.#state.showings[chosen] }, { chosen });
  }

  #adjust(adjust) {
    this.#preview({ showing: this.#state.preview.showing, adjust });
  }

  // What cannot be done leaves the last preview in place.
  async #preview(draft, changes = {}) {
    const preview = await this.#ask("POST", "/help/preview", draft);
    if (preview) this.#set({ preview, marking: false, ...changes });
  }

  async #store(method, path, body) {
    const answer = await this.#ask(method, path, body);
    const stored = answer && (await this.#ask("GET", "/help/corrections"));
    if (stored) this.#set({ ...stored, point: null, points: null, showings: null, marking: false, preview: answer.sight && answer });
  }

  async #ask(method, path, body, complain = notify) {
    const asked = ++this.#asked;
    try {
      const answer = await (await request(method, path, { body })).json();
      return asked === this.#asked ? answer : null; // or a later question is on its way
    } catch (error) {
      complain(error instanceof Refusal ? `Not done: ${error.message}.` : "The cell did not answer.");
      return null;
    }
  }

  #set(changes) {
    const { point, points, showings, chosen, preview, marking, corrections = [], closed } = Object.assign(this.#state, changes);
    $("lesson").hidden = !this.isOpen || Boolean(closed);
    $("reasons").hidden = !$("lesson").hidden;
    $("hint").textContent = hint(this.#state);
    const choices = (showings ?? []).map((showing, index) =>
      element("li", {}, element("button", { ariaCurrent: index === chosen, onclick: () => this.#choose(index) }, ...describe(showing, showings))),
    );
    $("proposals").replaceChildren(...choices);
    for (const id of ["proposals", "adjust", "mark", "use"]) $(id).hidden = !(point && preview);
    $("mark").ariaPressed = Boolean(marking);
    $("forbid").hidden = !point;
    $("take-back").hidden = !corrections.length;
    const forbidden = corrections.filter(({ showing }) => !showing).map(({ zone }) => zone);
    this.#view.show({ preview: preview?.sight, tapped: preview ? null : points, forbidden });
  }
}

function hint({ point, showings, marking, corrections = [] }) {
  if (marking) return "Tap where it goes.";
  if (point) return showings.length ? "Choose a grasp, and check which way up it lands." : "The hand cannot take this one as it lies.";
  if (!corrections.length) return "Or tap an object in the picture, and show the cell what to do with it.";
  return "Noted. Leave the table as it is, and hold the help button when you are done.";
}

function describe({ pick, object_pose }, showings) {
  const up = zOf(object_pose);
  const isSame = (one) => (other) => dot(one, other) > 0.7;
  const sides = showings.map((each) => zOf(each.object_pose)).filter((each) => Math.abs(each[2]) <= 0.7);
  const side = sides.filter((each, index) => sides.findIndex(isSame(each)) === index).findIndex(isSame(up));
  const lands = up[2] > 0.7 ? "As it lies" : up[2] < -0.7 ? "Turned over" : `On side ${side + 1}`;
  const degrees = Math.round((Math.acos(Math.min(-zOf(pick)[2], 1)) * 180) / Math.PI);
  return [element("b", {}, lands), element("small", {}, degrees < 8 ? "from above" : `hand at ${degrees}°`)];
}
