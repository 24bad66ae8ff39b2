// The slide map: what was screened, a class's density, and a cell's place.
const TILE_COLOURS = { b: "#7fb0e070", f: "#f5b94280", u: "#d32f2fb0", o: "#555c68b0" };
const overview = new Image();
if (data.overview) overview.src = data.overview;

function drawMap(canvas, layer, cell) {
  const [width, height] = data.size;
  const scale = 720 / Math.max(width, height);
  canvas.width = Math.max(1, width * scale);
  canvas.height = Math.max(1, height * scale);
  const pen = canvas.getContext("2d");
  pen.scale(scale, scale);
  pen.fillStyle = "#fafafa";
  pen.fillRect(0, 0, width, height);
  pen.globalAlpha = layer === "quality" ? 1 : 0.45;
  if (overview.naturalWidth) pen.drawImage(overview, 0, 0, width, height);
  pen.globalAlpha = 1;
  if (layer !== "quality") drawDensity(pen, data.classes[layer]);
  drawTiles(pen, layer === "quality" ? "bfuo" : "uo"); // gaps show on every layer
  pen.lineWidth = 3 / scale;
  pen.strokeStyle = "#1d2330";
  for (const ring of data.roi) pen.stroke(new Path2D("M" + ring.join("L")));
  if (cell) {
    const [x, y] = centreOf(cell).map((value, axis) => value - data.offset[axis]);
    pen.lineWidth = 7 / scale;
    pen.strokeStyle = "#d50000";
    pen.beginPath();
    pen.arc(x, y, 22 / scale, 0, 2 * Math.PI);
    pen.stroke();
  }
}

function drawTiles(pen, shown) {
  const { columns, step, states } = data.tiles;
  for (const state of shown) {
    pen.beginPath();
    for (let tile = states.indexOf(state); tile >= 0; tile = states.indexOf(state, tile + 1)) {
      pen.rect((tile % columns) * step[0], Math.floor(tile / columns) * step[1], ...step);
    }
    pen.fillStyle = TILE_COLOURS[state];
    pen.fill();
  }
}

function drawDensity(pen, { density, color }) {
  if (!density) return;
  const side = Math.max(...data.size) / data.bins;
  pen.fillStyle = color;
  [...atob(density.levels)].forEach((level, bin) => {
    if (level === "\0") return;
    pen.globalAlpha = 0.2 + (0.8 * level.charCodeAt(0)) / 255;
    pen.fillRect((bin % data.bins) * side, Math.floor(bin / data.bins) * side, side, side);
  });
  pen.globalAlpha = 1;
}

function mapNote(layer) {
  const across = `The slide is ${((data.size[0] * data.mpp[0]) / 1000).toPrecision(2)} mm wide.`;
  if (layer === "quality") return `${across} A whole tile is coloured even if only a part is affected.`;
  const { density } = data.classes[layer];
  return `${across} ${density ? `The darkest square holds ${density.peak}.` : "No cell is counted in this class."}`;
}

function centreOf({ box }) {
  return [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2];
}
