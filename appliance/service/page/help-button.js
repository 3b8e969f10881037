// The panel's button again, by the same rules as appliance/devices/button.py.

import { $ } from "./dom.js";

const HOLD_MS = 2000;
const STUCK_MS = 10000;

export class HelpButton {
  #help = null;
  #hold = null; // only of a request that was open before the press

  constructor(command) {
    const button = $("help");
    const isKey = (event) => [" ", "Enter"].includes(event.key) && !event.repeat;
    const press = (event) => {
      this.#cancel();
      if (this.#help) {
        const timer = setTimeout(() => button.classList.add("held"), HOLD_MS);
        this.#hold = { id: this.#help.id, since: event.timeStamp, timer };
        button.classList.add("holding");
      }
      command("/help/press");
    };
    const letGo = (event) => {
      const held = event.timeStamp - this.#hold?.since;
      if (held >= HOLD_MS && held <= STUCK_MS) command("/help/resolve", { id: this.#hold.id });
      this.#cancel();
    };
    button.onpointerdown = press;
    button.onpointerup = letGo;
    button.onkeydown = (event) => isKey(event) && press(event);
    button.onkeyup = (event) => isKey(event) && letGo(event);
    button.onpointerleave = button.onpointercancel = button.onblur = () => this.#cancel();
    button.oncontextmenu = (event) => event.preventDefault(); // what a long touch would open
  }

  show(help) {
    if (help?.id !== this.#hold?.id) this.#cancel();
    this.#help = help;
    const [lamp, label, hint] = !help
      ? ["", "Call for help", "Pauses the cell"]
      : help.attended
        ? ["steady", "I am done", "Hold 2 s, then let go"]
        : ["blinking", "I am here", "Press to attend"];
    $("lamp").className = lamp;
    $("help-label").textContent = label;
    $("help-hint").textContent = hint;
  }

  #cancel() {
    clearTimeout(this.#hold?.timer);
    this.#hold = null;
    $("help").className = "";
  }
}
