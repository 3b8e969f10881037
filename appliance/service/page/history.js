// The list of cycles and their statistics, and which cycle's sight is on show.

import { get } from "./api.js";
import { $, element, percent, seconds, words } from "./dom.js";

const PAGE = 30;
const VERDICTS = ["not_upright", "misplaced", "place_not_confirmed"];

export class History {
  #command;
  #onSight;
  #before = null; // which page
  #chosen = null; // a record, or null to follow the newest
  #asked = 0;

  constructor(command, onSight) {
    [this.#command, this.#onSight] = [command, onSight];
    $("live").onclick = $("newest").onclick = () => this.#turnTo(null, null);
  }

  async refresh() {
    const asked = ++this.#asked;
    const page = await get(`/history?limit=${PAGE}${this.#before ? `&before=${this.#before}` : ""}`);
    const shown = this.#chosen ?? page.records[0];
    const sight = shown && (await get(`/history/${shown.number}/sight`).catch(() => null));
    if (asked !== this.#asked) return; // a later answer is on its way
    this.#list(page.records, shown);
    showStatistics(page.statistics);
    const when = shown && new Date(shown.started).toLocaleString();
    const lacking = sight ? "" : shown?.report.status === "running" ? " · not seen yet" : " · no views recorded";
    $("shown").textContent = shown ? `Cycle ${shown.number} · ${when}${lacking}` : "The table is seen with the first order.";
    $("live").hidden = !this.#chosen;
    this.#offerDispute(page.records.find(({ number }) => number === shown?.number) ?? shown);
    this.#onSight(sight, shown, !this.#chosen);
  }

  #offerDispute(record) {
    const { status, reason, disputed } = record?.report ?? {};
    $("dispute").hidden = status !== "placed" && !VERDICTS.includes(reason);
    $("dispute").textContent = disputed ? "The cell was right" : status === "placed" ? "It was not placed well" : "It was placed well";
    $("dispute").onclick = async () => {
      await this.#command(`/history/${record.number}/disputed`, { disputed: !disputed }, "PUT");
      this.refresh();
    };
  }

  #turnTo(before, chosen) {
    [this.#before, this.#chosen] = [before, chosen];
    this.refresh();
  }

  #list(records, shown) {
    const rows = records.map((record) => {
      const { status, reason, task, request_id, timings_ms, disputed, job } = record.report;
      const button = element(
        "button",
        { className: status, ariaCurrent: record.number === shown.number },
        element("b", {}, words(reason ?? status) + (disputed ? " · marked wrong" : "")),
        element("span", {}, seconds(timings_ms.total / 1000)),
        element("small", {}, job ? `${task} · step ${job.step} of ${job.request_id}` : `${task} · ${request_id}`),
        element("small", {}, new Date(record.started).toLocaleTimeString()),
      );
      button.onclick = () => this.#turnTo(this.#before, record === records[0] && !this.#before ? null : record);
      return element("li", {}, button);
    });
    $("history").replaceChildren(...rows);
    $("newest").hidden = !this.#before;
    $("older").hidden = records.length < PAGE;
    $("older").onclick = () => this.#turnTo(records.at(-1).number, shown);
  }
}

function showStatistics({ cycles, success_rate, help_rate, median_cycle_s }) {
  $("success-rate").textContent = percent(success_rate);
  $("help-rate").textContent = percent(help_rate);
  $("cycle-time").textContent = seconds(median_cycle_s);
  $("sample").textContent = cycles ? `Over the last ${cycles === 1 ? "cycle" : `${cycles} cycles`}` : "No cycles yet";
}
