// The reviewer's decisions: kept in this browser, and saved as GeoJSON for QuPath and `requery --examples`.
const decisions = new Map(recall());

function recall() {
  try {
    return JSON.parse(localStorage.getItem(data.key)) ?? [];
  } catch {
    return []; // storage is off, and decisions then last as long as the page
  }
}

/** `label` is a class name as QuPath spells it, or null to take the decision back. */
function decide(cell, label) {
  if (label === null) decisions.delete(cell.id);
  else decisions.set(cell.id, { label, box: cell.box });
  try {
    localStorage.setItem(data.key, JSON.stringify([...decisions]));
  } catch {
    // as in recall()
  }
}

function saveDecisions() {
  const features = [...decisions].map(([id, { label, box: [x1, y1, x2, y2] }]) => ({
    type: "Feature",
    id,
    geometry: { type: "Polygon", coordinates: [[[x1, y1], [x2, y1], [x2, y2], [x1, y2], [x1, y1]]] },
    properties: {
      objectType: "detection",
      isLocked: true,
      classification: { name: label, color: data.classes.find((c) => c.qupathName === label)?.rgb ?? [96, 96, 96] },
    },
  }));
  const file = new Blob([JSON.stringify({ type: "FeatureCollection", features })], { type: "application/geo+json" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: data.fileName }).click();
}
