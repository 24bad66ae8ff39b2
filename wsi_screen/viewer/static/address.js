// The address holds the view, so that reload, Back and a pasted link all show the same thing.

/** What decides which objects the gallery lists, and in what order. */
export const LIST_KEYS = "class set ask like embedding scope since where sort order show".split(" ");

export const view = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const pick = (values, keys) =>
  Object.fromEntries(keys.filter((key) => values[key]).map((key) => [key, values[key]]));

/** The slide and the vocabulary on screen, as every request names them. */
export const here = () => pick(view(), ["slide", "vocab"]);

export const linkTo = (values) => `#${new URLSearchParams(pick(values, Object.keys(values)))}`;

/** A step that Back returns from. */
export function go(changes) {
  location.hash = linkTo({ ...view(), ...changes });
}

/** The changes that put another list in the gallery, leaving the slide where it is. */
export const listing = (query) => ({
  ...Object.fromEntries([...LIST_KEYS, "from", "cell"].map((key) => [key, null])),
  ...query,
});

/** Note something that is already on screen, such as the place on the slide, without adding a step. */
export function note(changes) {
  history.replaceState(null, "", linkTo({ ...view(), ...changes }));
  dispatchEvent(new Event("noted"));
}

/** Fetch everything again, since what the address names has itself changed. */
export function refresh(changes = {}) {
  const next = linkTo({ ...view(), ...changes });
  if (next !== location.hash) history.pushState(null, "", next);
  dispatchEvent(new Event("refresh"));
}
