// Building the page. Text only ever enters it as text nodes and attribute values, never as markup.

export const $ = (id) => document.getElementById(id);

/** `el("p.quiet", { title }, "words", child)`. The attributes may be left out; empty children are skipped. */
export function el(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, rest);
}

export function svg(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, rest);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

function build(node, classes, rest) {
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) node.style.setProperty(name, value);
    else node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, rest);
}

export const number = (value) => value.toLocaleString("en");
export const counted = (count, noun) =>
  `${number(count)} ${noun}${count === 1 ? "" : noun.endsWith("ch") ? "es" : "s"}`;
export const dot = (color) => el("i.dot", { "--class": color });
export const badge = (trust) => trust && el("span.badge", { "data-trust": trust }, trust);

let fading;

/** A passing message. An error stays until the next message, so that it cannot be missed. */
export function say(words, { isError = false } = {}) {
  clearTimeout(fading);
  $("toast").textContent = words;
  $("toast").classList.toggle("error", isError);
  if (!isError) fading = setTimeout(() => ($("toast").textContent = ""), 4000);
}
