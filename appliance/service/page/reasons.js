// Why this plan: the gazes that led to it, and what became of its rivals.

import { $, element, words } from "./dom.js";

const SIDE = 96;
const AXES = [[0, 1], [0, 2], [1, 2]]; // across and down each of the three maps
// The other keys are the names of levels, at which a network's value was too low.
const CHECKS = {
  "pick region": "Not to be picked",
  "failed before": "Missed just now",
  "hand at the pick": "No room to grasp",
  "arm at the pick": "Out of reach",
  "way up": "Taken the wrong way up",
  "under another": "Under something that could roll to the arm",
  "no neck": "No neck to be seen",
  "too wide": "Too wide for the hand",
  "already placed": "Already placed",
  "no support": "Nothing to place on",
  "room at the spot": "Spot too small",
  "support not seen": "Too little of the support shows",
  "hand under the base": "Cannot stand it up",
  "hand lifting": "No room to lift",
  "hand at the place": "No room to let go",
  route: "No free route",
  outcome: "Unlikely to succeed",
};

export function showReasons(sight) {
  const gazes = (sight?.plan?.gazes ?? []).map((gaze) =>
    element("li", {}, picture(gaze), element("span", {}, words(gaze.level)), element("small", {}, `${Math.round(100 * gaze.side_m)} cm`)),
  );
  $("gazes").replaceChildren(...gazes);

  const dropped = Object.entries(sight?.answer.dropped ?? {}).sort((a, b) => b[1] - a[1]);
  const bars = dropped.map(([check, count]) => {
    const bar = element("li", {}, CHECKS[check] ?? `Poor ${check}`, element("b", {}, count));
    bar.style.setProperty("--share", `${(100 * count) / dropped[0][1]}%`);
    return bar;
  });
  $("dropped").replaceChildren(...bars);
}

function picture({ pixels, maps, choice }) {
  const canvas = element("canvas", { width: SIDE, height: 3 * SIDE });
  const pen = canvas.getContext("2d");
  const image = new ImageData(pixels, 3 * pixels);
  [...atob(maps)].forEach((byte, index) => {
    const height = byte.charCodeAt(0);
    image.data.set(height ? [50 + 0.8 * height, 95 + 0.63 * height, 160 + 0.37 * height, 255] : [23, 33, 46, 255], 4 * index);
  });
  const small = element("canvas", { width: image.width, height: image.height });
  small.getContext("2d").putImageData(image, 0, 0);
  pen.imageSmoothingEnabled = false;
  pen.drawImage(small, 0, 0, SIDE, 3 * SIDE);
  AXES.forEach(([across, down], row) => {
    pen.clearRect(0, row * SIDE - 2, SIDE, row ? 4 : 0);
    Object.assign(pen, { strokeStyle: "#ff9b42", lineCap: "round", lineWidth: 5 });
    pen.beginPath();
    const marks = choice.map((point) => [SIDE * point[across], SIDE * (row + point[down])]);
    if (marks.length === 1) pen.arc(...marks[0], 7, 0, 2 * Math.PI);
    else for (const mark of marks) pen.lineTo(...mark);
    pen.stroke();
  });
  return canvas;
}
