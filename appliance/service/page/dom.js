// Text only ever enters the page as text: nothing here or elsewhere parses markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const words = (code) => code[0].toUpperCase() + code.slice(1).replaceAll("_", " ");
export const percent = (share) => (share === null ? "–" : `${Math.round(100 * share)}%`);
export const seconds = (time) => (time ? `${time.toFixed(1)} s` : "–");

let fading;
export function notify(text) {
  Object.assign($("notice"), { textContent: text, hidden: false });
  clearTimeout(fading);
  fading = setTimeout(() => ($("notice").hidden = true), 8000);
}
