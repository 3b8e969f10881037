// Plays the cell controller and the person at the table. The appliance below knows nothing of it.

const token = new URLSearchParams(location.hash.slice(1)).get("token");
const output = document.querySelector("output");
let waiting = 0;

async function ask(method, path) {
  const answer = await fetch(path, { method, headers: { Authorization: `Bearer ${token}` } });
  if (!answer.ok) throw new Error(answer.statusText);
  return answer.json();
}

async function wish(name) {
  waiting += 1;
  output.value = await ask("POST", `/wishes/${name}`).catch(() => "The demo has ended, or this link is an old one.");
  waiting -= 1;
}

for (const button of document.querySelectorAll("button")) {
  button.onclick = async () => {
    button.disabled = true;
    if (button.dataset.wish === "job") document.querySelector("#keep-picking").checked = false;
    output.value = waiting ? "After this cycle…" : "";
    await wish(button.dataset.wish);
    button.disabled = false;
  };
}

setInterval(() => {
  if (document.querySelector("#keep-picking").checked && !waiting && !document.hidden) wish("pick");
}, 1000);

document.querySelector("iframe").src = `${await ask("GET", "/appliance")}/#token=${encodeURIComponent(token)}`;
