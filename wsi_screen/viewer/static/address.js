// The address holds the view, so that reload, Back and a pasted link all show the same thing.

/** What decides which cells the gallery lists. */
export const QUERY_KEYS = [
  "class",
  "set",
  "ask",
  "like",
  "scope",
  "since",
  "where",
  "sort",
  "order",
  "show",
  "from",
];

export const view = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const pick = (values, keys) =>
  Object.fromEntries(keys.filter((key) => values[key]).map((key) => [key, values[key]]));

export const linkTo = (values) => `#${new URLSearchParams(pick(values, Object.keys(values)))}`;

/** A step that Back returns from. */
export function go(changes) {
  location.hash = linkTo({ ...view(), ...changes });
}

/** The changes that put another list in the gallery, leaving the slide where it is. */
export const listing = (query) => ({
  ...Object.fromEntries([...QUERY_KEYS, "cell"].map((key) => [key, null])),
  ...query,
});

/** Note something that is already on screen, such as the place on the slide, without adding a step. */
export function note(changes) {
  history.replaceState(null, "", linkTo({ ...view(), ...changes }));
}
