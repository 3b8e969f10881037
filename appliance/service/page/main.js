// The operator's page: joins the appliance's events to what is shown, and the buttons to its routes.

import { follow, get, Refusal, request, signIn } from "./api.js";
import { $, notify } from "./dom.js";
import { HelpButton } from "./help-button.js";
import { History } from "./history.js";
import { Lesson } from "./lesson.js";
import { Objects } from "./objects.js";
import { showReasons } from "./reasons.js";
import { showNoStatus, showStatus } from "./status.js";
import { View } from "./view.js";

async function command(path, body, method = "POST") {
  try {
    await request(method, path, { body, signal: AbortSignal.timeout(5000) });
  } catch (error) {
    const instead = path === "/stop" ? " Use the emergency stop." : "";
    notify(error instanceof Refusal ? `Not done: ${error.message}.${instead}` : `The cell did not answer.${instead}`);
  }
}

// Before all else, and on the way down: a finger that slides off must still have stopped the arm.
$("stop").onpointerdown = () => command("/stop");
$("stop").onclick = (event) => event.detail || command("/stop");
$("reset").onclick = () => command("/reset");
$("withdraw").onclick = () =>
  confirm("The arm will go home slowly along its own path. Is that clear, and is everyone out of the cell?") && command("/withdraw");
$("release").onclick = () => confirm("The hand will open. Is the part held, or resting on something?") && command("/release");

$("sign-in").onsubmit = (event) => {
  event.preventDefault();
  signIn($("token").value.trim());
  $("token").value = "";
};

$("support").onclick = async (event) => {
  event.preventDefault();
  try {
    const href = URL.createObjectURL(await (await request("GET", "/support")).blob());
    Object.assign(document.createElement("a"), { href, download: "gazepick-support.zip" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  } catch {
    notify("The support archive could not be made.");
  }
};

const helpButton = new HelpButton(command);
export const view = new View();
const lesson = new Lesson(view);
const objects = new Objects(view, command);
view.onTap = (point) => (lesson.isOpen ? lesson : objects).tap(point);
const records = new History(command, (sight, record, isLive) => {
  view.show({ sight, report: record?.report, isLive });
  showReasons(sight);
  $("stage").classList.toggle("past", !isLive);
});
let connected = false;

follow(
  (kind, data) => {
    if (kind === "status") {
      showStatus(data);
      helpButton.show(data.help);
      lesson.follow(data.state === "running" ? null : data.help);
      objects.follow(data.state);
      $("stop-job").onclick = () => command(`/jobs/${encodeURIComponent(data.job.request_id)}/stop`);
      view.show({ phase: data.phase });
      if (!connected) get("/figure").then((figure) => view.furnish(figure));
    }
    if (kind === "posture") view.show({ posture: data });
    if (!connected || kind.startsWith("cycle_")) records.refresh();
    if (!connected || kind === "cycle_planned" || kind === "cycle_ended") objects.refresh();
    connected = true;
  },
  (error) => {
    connected = false;
    helpButton.show(null);
    view.show({ posture: null });
    showNoStatus(error?.reason === "no_token" ? "locked" : "lost");
  },
);
