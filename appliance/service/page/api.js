// The link to the appliance. The token comes in the URL's fragment, which no server sees.

const SILENCE_MS = 3500; // a status comes every second
const RETRY_MS = 1000;

let token = new URLSearchParams(location.hash.slice(1)).get("token");
if (token) {
  history.replaceState(null, "", location.pathname);
  signIn(token);
}
token ??= stored(() => localStorage.getItem("token"));

export function signIn(given) {
  token = given;
  stored(() => localStorage.setItem("token", given));
}

// A frame, or a locked-down tablet, may have no storage.
function stored(use) {
  try {
    return use();
  } catch {
    return null;
  }
}

export class Refusal extends Error {
  constructor({ reason, detail }) {
    super(detail);
    this.reason = reason;
  }
}

export async function request(method, path, { body, signal } = {}) {
  const printable = (token ?? "").replace(/[^ -~]/g, "?"); // or a typing error would look like a lost link
  const headers = { Authorization: `Bearer ${printable}`, "Content-Type": "application/json" };
  const answer = await fetch(path, { method, headers, signal, body: body && JSON.stringify(body) });
  if (!answer.ok) throw new Refusal(await answer.json());
  return answer;
}

export const get = async (path) => (await request("GET", path)).json();

// For ever. EventSource cannot send a token, and does not notice a link that has gone quiet.
export async function follow(onEvent, onLost) {
  for (;;) {
    // A browser allows six connections to a host. Hidden tabs must not use them up, or a stop would queue.
    while (document.hidden) await new Promise((resume) => document.addEventListener("visibilitychange", resume, { once: true }));
    const link = new AbortController();
    document.addEventListener("visibilitychange", () => link.abort(), { signal: link.signal });
    const watch = () => setTimeout(() => link.abort(), SILENCE_MS);
    let silence = watch();
    try {
      const { body } = await request("GET", "/events?motion=true", { signal: link.signal });
      for await (const [kind, data] of messages(body)) {
        clearTimeout(silence);
        silence = watch();
        onEvent(kind, data);
      }
      onLost();
    } catch (error) {
      onLost(error);
    }
    clearTimeout(silence);
    link.abort();
    await new Promise((resume) => setTimeout(resume, RETRY_MS));
  }
}

async function* messages(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const whole = (rest + chunk.value).split("\n\n");
    rest = whole.pop();
    for (const message of whole) {
      const [, kind, data] = message.match(/^event: (\w+)\ndata: (.*)$/s);
      yield [kind, JSON.parse(data)];
    }
  }
}
