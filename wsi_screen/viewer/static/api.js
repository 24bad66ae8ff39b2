// Talking to the server, and showing that it is at work.
import { $ } from "./dom.js";

/** The scripts are served under the token, and so is everything that they ask for. */
const ROOT = new URL("../api/", import.meta.url);
let working = 0;

export function url(route, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  return new URL(`${route}?${new URLSearchParams(given)}`, ROOT).href;
}

/** A cell's picture comes as an address relative to the API. */
const parse = (text) =>
  JSON.parse(text, (key, value) => (key === "picture" ? new URL(value, ROOT).href : value));

export const get = (route, query, words) =>
  whileBusy(words, async () => parse(await (await send(url(route, query))).text()));

export function post(route, body, words) {
  const options = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  return whileBusy(words, async () => (await send(url(route), options)).json());
}

/** Work over many slides: the server sends a line of `{ done, of }` for each, and the answer as the last line. */
export function getSlowly(route, query, words, signal) {
  return whileBusy(words, async () => {
    const reader = (await send(url(route, query), { signal })).body
      .pipeThrough(new TextDecoderStream())
      .getReader();
    let unread = "";
    for (let chunk; !(chunk = await reader.read()).done;) {
      const lines = (unread + chunk.value).split("\n");
      unread = lines.pop();
      for (const { done, of, answer, error } of lines.map(parse)) {
        if (error) throw new Error(error);
        if (answer) return answer;
        $("busy").firstChild.value = done / of;
        $("busy").lastChild.textContent = `${words}: ${done} of ${of} slides`;
      }
    }
    throw new Error("The server stopped before it had answered. Its terminal may say why.");
  });
}

async function send(address, options) {
  const response = await fetch(address, options).catch((cause) => {
    if (cause.name === "AbortError") throw cause;
    throw new Error("The server does not answer, so nothing was changed. Start `wsi-screen view` again.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

async function whileBusy(words, work) {
  working += 1;
  $("busy").hidden = false;
  if (words) $("busy").lastChild.textContent = words;
  try {
    return await work();
  } finally {
    if (--working === 0) {
      $("busy").hidden = true;
      $("busy").firstChild.removeAttribute("value");
      $("busy").lastChild.textContent = "";
    }
  }
}
