// The cell's state in a few words.

import { $, element, words } from "./dom.js";

const DOING = {
  look: "Looking at the table",
  plan: "Choosing a pick and a place",
  pick: "Picking",
  place: "Placing",
  confirm: "Checking the place",
  home: "Going home",
  withdraw: "Withdrawing",
  release: "Opening the hand",
};

function describe({ state, fault, help, phase, request_id, job }) {
  if (state === "running") {
    const advice = help ? "Help was called. Keep clear until the arm is home." : "The arm is moving. Keep clear.";
    if (job) return [DOING[phase], advice, `Job ${job.request_id}, step ${job.step}${job.stopping ? ", its last" : ""}`];
    return [DOING[phase], advice, request_id ? `Request ${request_id}` : ""];
  }
  if (state === "needs_help") {
    const also = fault ? `${words(fault.cause)}. ${fault.remedy}` : "";
    return ["Help needed", `${help.problem} ${help.note || help.remedy}`, also];
  }
  if (!fault) return ["Ready", "Waiting for an order. The arm may move at any time.", ""];
  return [fault.cause === "stop_requested" ? "Stopped" : words(fault.cause), fault.remedy, fault.detail];
}

function say(state, ...lines) {
  document.body.dataset.state = state;
  document.title = `${lines[0]} · gazepick`;
  ["headline", "advice", "detail"].forEach((id, index) => {
    if ($(id).textContent !== lines[index]) $(id).textContent = lines[index]; // or it is read aloud again
  });
  for (const id of ["release", "withdraw", "reset"]) $(id).hidden = state !== "fault";
  $("stop-job").hidden = state !== "running";
  $("sign-in").hidden = state !== "locked";
}

export function showStatus(status) {
  say(status.state, ...describe(status));
  $("release").hidden ||= !status.holding;
  $("stop-job").hidden ||= !status.job || status.job.stopping;
  for (const step of $("phases").children) step.className = step.dataset.phase === status.phase ? "now" : "";
  const devices = Object.entries(status.devices).map(([name, { ready, fault }]) =>
    element("li", { className: ready ? "ready" : "unwell" }, ready ? words(name) : `${words(name)}: ${words(fault.cause)}`),
  );
  if (status.button_stuck) devices.push(element("li", { className: "unwell" }, "The help button is stuck"));
  $("devices").replaceChildren(...devices);
  $("backend").textContent = status.backend;
  $("backend").title = status.backend_reason;
}

export function showNoStatus(why) {
  if (why === "locked") say(why, "Sign in", "This page needs the operator's token.", "");
  else say(why, "No connection", "The arm may be moving. To stop it, use the emergency stop.", "Trying again…");
}
