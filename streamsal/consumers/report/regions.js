// The table of regions, drawing new ones, and saving them. A drawn region applies to every version.

const drawn = [];
const rounded = (value) => (Number.isFinite(value) ? +value.toFixed(5) : null);
const overlap = (low, high, otherLow, otherHigh) => Math.max(0, Math.min(high, otherHigh) - Math.max(low, otherLow));

// `shares` in figures.py, for one box.
function measure(version, { name, boxes: [[left, top, right, bottom, fromS, toS]] }) {
  const { rows, columns, edges_s: edgesS } = version, lastS = edgesS.at(-1);
  const [startS, endS] = version.is_photo ? [0, lastS] : [Math.min(fromS, lastS), Math.min(toS, lastS)];
  const inside = Float64Array.from({ length: rows * columns }, (_, cell) => {
    const row = Math.floor(cell / columns), column = cell % columns;
    return overlap(row, row + 1, top * rows, bottom * rows) * overlap(column, column + 1, left * columns, right * columns);
  });
  let predicted = 0, looked = 0, lookedInside = 0;
  for (let span = 0; span + 1 < edgesS.length; span++) {
    const seconds = overlap(edgesS[span], edgesS[span + 1], startS, endS);
    if (!seconds) continue;
    const map = storedMap(version, span);
    let mass = 0, total = 0;
    for (let cell = 0; cell < map.length; cell++) {
      total += map[cell] ** 2;
      mass += map[cell] ** 2 * inside[cell];
    }
    predicted += (seconds * mass) / total;
  }
  for (const [x, y, fixedS, leftS] of version.gaze ?? []) {
    const seconds = overlap(fixedS, leftS, startS, endS);
    looked += seconds;
    if (left <= x && x < right && top <= y && y < bottom) lookedInside += seconds;
  }
  const seconds = Math.max(0, endS - startS), area = seconds ? (right - left) * (bottom - top) : NaN;
  const time = (value) => (version.is_photo ? null : rounded(value));
  return {
    video: version.label, name, start_s: time(startS), end_s: time(endS), seconds: time(seconds),
    area_share: rounded(area), predicted_share: rounded(predicted / seconds),
    lift: rounded(predicted / seconds / area), recorded_share: rounded(lookedInside / looked),
  };
}

const drawnRows = (region) => versions.map((version) => measure(version, region));
const allRows = () => [...figures.regions, ...drawn.flatMap(drawnRows)];

function tableRow(row, first, editors = {}) {
  const cell = (content, className = "") => make("td", { className }, content ?? "");
  const comparable = row !== first && row.predicted_share != null && first.predicted_share != null;
  const points = 100 * (row.predicted_share - first.predicted_share);
  return make(
    "tr", {},
    cell(editors.name ?? row.name), cell(row.video, "compared"),
    cell(editors.from ?? row.start_s?.toFixed(2), "timed"), cell(editors.to ?? row.end_s?.toFixed(2), "timed"),
    cell(percent(row.area_share), "area"), cell(percent(row.predicted_share), "predicted"),
    cell(row.lift == null ? "–" : `${row.lift.toFixed(2)}×`), cell(percent(row.recorded_share), "recorded"),
    cell(comparable ? `${points < 0 ? "−" : "+"}${Math.abs(points).toFixed(1)} points` : "", "compared change"),
    cell(editors.remove),
  );
}

// Editing replaces only the cells with figures, so that the keyboard's focus stays where it is.
function addDrawnRows(region) {
  const [box] = region.boxes, body = byId("regions").createTBody();
  const update = () => {
    const rows = drawnRows(region);
    rows.forEach((row, i) => [...tableRow(row, rows[0]).cells].forEach((cell, column) => {
      if (!body.rows[i].cells[column].firstElementChild) body.rows[i].cells[column].replaceWith(cell);
    }));
    draw();
  };
  const time = (place, ariaLabel, ifEmpty) => make("input", {
    type: "number", min: 0, step: "any", value: box[place], ariaLabel,
    oninput: (event) => { box[place] = event.target.value ? Math.max(0, event.target.valueAsNumber) : ifEmpty; update(); },
  });
  const onchange = (event) => { event.target.value = region.name = unusedName(event.target.value, region); update(); };
  const onclick = () => { drawn.splice(drawn.indexOf(region), 1); body.remove(); draw(); };
  const editors = {
    name: make("input", { value: region.name, ariaLabel: "Name", onchange }),
    from: time(4, "From", 0), to: time(5, "To", Infinity), remove: make("button", { onclick }, "Remove"),
  };
  const rows = drawnRows(region);
  body.append(...rows.map((row, i) => tableRow(row, rows[0], i ? {} : editors)));
  editors.name.focus({ preventScroll: true });
  editors.name.select();
}

// In a saved file, rows with one name would become one region.
function unusedName(wanted, region) {
  const taken = new Set([...figures.regions, ...drawn].filter((other) => other !== region).map(({ name }) => name));
  const base = wanted.trim().replace(/\s+/g, " ") || "Region";
  let name = base;
  for (let number = 2; taken.has(name); number++) name = `${base} ${number}`;
  return name;
}

function letDraw(version) {
  const { canvas } = version, unit = (value) => Math.min(1, Math.max(0, value));
  const place = (event) => [unit(event.offsetX / canvas.clientWidth), unit(event.offsetY / canvas.clientHeight)];
  canvas.onpointerdown = (down) => {
    if (down.button) return;
    const [x, y] = place(down), shot = rowsOf("shots", version).findLast((row) => row.start_s <= nowS + 1e-3);
    const box = [x, y, x, y, shot.start_s, shot.end_s], region = { name: unusedName(""), boxes: [box] };
    drawn.push(region);
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = (move) => {
      const [toX, toY] = place(move);
      box.splice(0, 4, Math.min(x, toX), Math.min(y, toY), Math.max(x, toX), Math.max(y, toY));
      draw();
    };
    canvas.onpointerup = canvas.onpointercancel = () => {
      canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
      const pixels = Math.min((box[2] - box[0]) * version.width, (box[3] - box[1]) * version.height);
      if (pixels > 3) addDrawnRows(region);
      else drawn.pop();
      draw();
    };
  };
}

function csv(header, rows) {
  const formula = /^('*\s*[-=+@]|'*[\t\r])/; // as in `write_table`
  const cell = (value) =>
    typeof value === "string" ? `"${formula.test(value) ? "'" : ""}${value.replaceAll('"', '""')}"` : (value ?? "");
  return `\ufeff${[header, ...rows].map((row) => `${row.map(cell).join(",")}\r\n`).join("")}`;
}

function save(download, text) {
  make("a", { download, href: URL.createObjectURL(new Blob([text])) }).click();
}

function boxRows(version) {
  return [...version.regions, ...drawn].flatMap(({ name, boxes }) => boxes.map(([left, top, right, bottom, ...times]) => {
    const pixels = [left, top, right - left, bottom - top].map((v, i) => +(v * (i % 2 ? version.height : version.width)).toFixed(1));
    return [name, ...pixels, ...(version.is_photo ? [null, null] : times.map(rounded)), versions.length > 1 ? version.label : null];
  }));
}

function startRegions() {
  for (const rows of Map.groupBy(figures.regions, (row) => row.name).values()) {
    byId("regions").tBodies[0].append(...rows.map((row) => tableRow(row, rows[0])));
  }
  versions.forEach(letDraw);
  const header = ["name", "x", "y", "width", "height", "start_s", "end_s", "video"];
  byId("save-regions").onclick = () => save("regions.csv", csv(header, versions.flatMap(boxRows)));
  byId("save-csv").onclick = () =>
    save("figures.csv", csv(report.columns, allRows().map((row) => report.columns.map((column) => row[column]))));
  byId("save-json").onclick = () => save("figures.json", JSON.stringify({ ...figures, regions: allRows() }));
}
