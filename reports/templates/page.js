
"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const tip = document.getElementById("tip");
const count = (n) => n.toLocaleString("en");
const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

// Strings become text nodes, never markup.
function make(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat(3)) if (child || child === 0) node.append(child);
  return node;
}
const html = (tag, attributes, ...children) => make(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) => make(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const table = (head, rows) => html("div", { class: "scroll" }, html("table", {},
  html("tr", {}, head.map((text) => html("th", {}, text))), rows.map((row) => html("tr", {}, row.map((cell) => html("td", {}, cell))))));
const fields = (pairs) => html("dl", {}, pairs.filter((pair) => pair[1]).map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));
const list = (items) => items.length > 0 && html("ul", {}, items.map((item) => html("li", {}, item)));
const figure = (picture, caption) => html("figure", {}, html("div", { class: "scroll" }, picture), html("figcaption", {}, caption));
const settings = (object) => Object.entries(object).map(([key, value]) => `${key}=${value}`).join(" ");

// `cell(row, column)` gives a label, a class, and what to say on hover.
function grid(label, top, left, rows, cols, width, cell) {
  const height = 17, margin = 30;
  const picture = svg("svg", { width: margin + cols * width, height: (rows + 1) * height, role: "img", "aria-label": label });
  for (let c = 0; c < cols; c += 4) picture.append(svg("text", { x: margin + (c + 0.5) * width, y: 11 }, String(left + c)));
  for (let r = 0; r < rows; ++r) {
    if (r % 4 === 0) picture.append(svg("text", { x: 14, y: (r + 1.7) * height }, String(top + r)));
    for (let c = 0; c < cols; ++c) {
      const { text, kind, hover } = cell(r, c);
      const box = svg("rect", { x: margin + c * width, y: (r + 1) * height, width: width - 1, height: height - 1, class: kind });
      box.hover = hover;
      picture.append(box, svg("text", { x: margin + (c + 0.5) * width - 0.5, y: (r + 1.7) * height, class: `on-${kind}` }, text));
    }
  }
  return picture;
}

function heatMap(map) {
  const [rows, cols, k] = map.shape, [rowStep, colStep] = map.overview.step;
  const scale = 340 / Math.max(rows, cols);
  const height = Math.max(rows * scale, 24), width = Math.max(cols * scale, 24), y = height / rows, x = width / cols;
  const picture = svg("svg", { width, height, role: "img", "aria-label": "Wrong outputs" }, svg("rect", { width, height, class: "good" }));
  map.overview.lines.forEach((line, r) => {
    for (const run of line.matchAll(/([1-9])\1*/g)) {
      picture.append(svg("rect", { x: run.index * colStep * x, y: r * rowStep * y, width: run[0].length * colStep * x, height: rowStep * y,
        class: "bad", opacity: 0.4 + run[1] / 15, "shape-rendering": "crispEdges" }));
    }
  });
  for (const kind of ["wave", "tile"]) {
    const [down, across] = map[kind];
    for (let r = 0; down * y > 3 && r <= rows; r += down) picture.append(svg("line", { x1: 0, x2: width, y1: r * y, y2: r * y, class: kind }));
    for (let c = 0; across * x > 3 && c <= cols; c += across) picture.append(svg("line", { y1: 0, y2: height, x1: c * x, x2: c * x, class: kind }));
  }
  return figure(picture, `At ${rows} x ${cols} x ${k}, ${count(map.wrong)} of ${count(rows * cols)} outputs are wrong, in orange. ` +
    `Solid lines are tiles of ${map.tile.join(" x ")}, and dashed lines waves.`);
}

function storeMap(map) {
  const [top, left, rows, cols] = map.window;
  const picture = grid("Who stored each output", top, left, rows, cols, 19, (r, c) => {
    const [wrong, seen, expected, workgroup, wave, lane, site] = map.cells[r * cols + c];
    const stored = lane === undefined ? "" : `\nworkgroup ${workgroup}, wave ${wave}, lane ${lane}\n${map.sites[site]}`;
    return { text: lane === undefined ? (wrong ? "x" : "") : String(lane), kind: wrong ? "bad" : (workgroup + wave) % 2 ? "other" : "good",
      hover: `D[${top + r}][${left + c}] is ${seen}${wrong ? `, and should be ${expected}` : ""}${stored}` };
  });
  return figure(picture, (map.sites.length ? "The lane that stored each output. Wrong ones are bold, on orange." : "Wrong outputs are crossed.") + " Point at one for more.");
}

const outputs = (map) => html("div", { class: "figures" }, heatMap(map), storeMap(map));

// Its pictures are drawn when it is opened, so that a long report loads at once.
function folded(title, isOpen, draw) {
  const details = html("details", {}, html("summary", {}, title));
  const fill = () => details.children.length === 1 && details.append(draw());
  details.addEventListener("toggle", fill);
  details.open = isOpen;
  if (isOpen) fill();
  return details;
}

function finding(f, index) {
  const d = f.diagnosis, conditions = f.signature?.conditions ?? [];
  const rule = d?.rule.length
    ? [html("p", { class: "rule" }, d.rule.join(" ")), html("p", { class: "soft" }, `Fitted on ${d.fitted_on}, and checked with fresh inputs on ${d.checked_on}.${d.holds_for_case ? "" : " The case below follows it only in part."}`)]
    : d && [html("p", { class: "rule" }, d.unfinished || "No simple rule fits."), html("pre", {}, d.table.join("\n"))];
  const edges = (f.boundary ?? []).map((edge, i) => [edge.key, edge.fails, f.passes_at[i].slice(edge.key.length + 1)]);
  const repeats = () => f.signature || f.site ? `; seen ${plural(f.repeats, "more time")}` : `; ${plural(f.repeats, "more failure")} of its kind may be this bug or others`;
  return html("section", { id: `finding-${index}` }, html("h3", {}, f.title),
    html("div", { class: "soft" }, `${f.arch} (${f.execution}), after ${f.found_after_seconds} s${f.shrunk ? "" : "; not shrunk"}${f.repeats ? repeats() : ""}`),
    f.explanation && html("p", { class: "rule" }, f.explanation), rule, f.outputs && folded("Which outputs", index < 3, () => outputs(f.outputs)),
    fields([["Result", html("pre", {}, f.detail.startsWith(f.reason) ? f.detail : `${f.reason}\n${f.detail}`)],
      ["Fails where", conditions.join(" and ").replaceAll("'", "")], ["Tested", f.tested && html("pre", {}, f.tested)],
      ["Boundary", edges.length && table(["key", "fails at", "passes at"], edges)],
      ["Config", html("code", {}, settings(f.config))], ["Problem", html("code", {}, settings(f.problem))], ["Seeded", f.faults.join(", ")],
      ["Replay", html("code", {}, f.replay)],
      ["Reproducer", f.reproducer ? html("a", { href: `./${encodeURI(f.reproducer)}` }, f.reproducer) : f.no_reproducer && `None: ${f.no_reproducer}.`]]));
}

// One count against time, as steps.
function growthPlot(growth, seconds, key, noun) {
  const most = growth.at(-1)[key], left = 40, top = 8, width = 170, height = 80;
  if (most === 0) return null;
  const x = (time) => left + width * time / Math.max(seconds, 0.01), y = (n) => top + height * (1 - n / most);
  const steps = growth.map((point) => `H${x(point.seconds)}V${y(point[key])}`).join("");
  const label = (text, across, down) => svg("text", { x: across, y: down }, text);
  const caption = `${plural(most, noun)} by ${growth.find((point) => point[key] === most).seconds} s`;
  return figure(svg("svg", { width: left + width + 30, height: top + height + 18, role: "img", "aria-label": caption },
    svg("path", { d: `M${left} ${top}v${height}h${width}`, class: "axis" }), svg("path", { d: `M${left} ${y(0)}${steps}H${x(seconds)}`, class: "growth" }),
    label(count(most), left / 2, top + 4), label("0", left, top + height + 13), label(`${seconds} s`, left + width, top + height + 13)), caption);
}

function growthPlots(t, isMerged) {
  const { growth } = t.coverage, nouns = { lines: "source line", kernels: "kernel", configs: "config", edge_cases: "edge case" };
  return growth.length > 0 && [html("p", { class: "soft" }, `What ${isMerged ? "the longest of the runs" : "the run"} had reached, over time. Where a curve still rises at its end, a longer run would reach more.`),
    html("div", { class: "figures" }, Object.entries(nouns).map(([key, noun]) => growthPlot(growth, t.seconds, key, noun)))];
}

function sourceFile(file, index) {
  const row = ([number, text, ran], i) => [i > 0 && file.rows[i - 1][0] < number - 1 && html("div", { class: "soft" }, "     ..."),
    html("div", { class: ran === null ? "soft" : ran ? "ran" : "never" }, `${String(number).padStart(5)} ${ran === false ? "never" : "     "} ${text}`)];
  const absent = () => html("p", {}, file.copy ? `Its text is in ${file.copy}.` : "Its text was not found.", file.never_ran.length > 0 && ` Never run: ${file.never_ran.join(", ")}.`);
  return folded(`${file.path}: ${count(file.ran)} of ${plural(file.lines, "line")} ran`, index === 0 && file.ran < file.lines,
    () => file.rows ? html("div", { class: "source" }, file.rows.map(row)) : absent());
}

function coverage(t, isMerged) {
  const { files, kernels } = t.coverage, launched = Object.entries(kernels).sort((a, b) => b[1] - a[1]);
  const chip = (name, cases, refused) => html("span", { class: `chip ${cases ? "" : refused ? "refused" : "never"}` },
    `${name}: ${[cases && count(cases), refused && `${count(refused)} refused`].filter(Boolean).join(", ") || "never"}`);
  const keys = Object.entries(t.values ?? {}).map(([key, values]) => [key, Object.entries(values).map(([value, n]) => chip(value, n.cases, n.refused))]);
  const reasons = Object.entries(t.reasons).flatMap(([kind, counts]) => Object.entries(counts).map(([why, n]) => [kind, count(n), why]));
  return html("section", {}, html("h3", {}, `${t.target} on ${t.arch}`), growthPlots(t, isMerged),
    html("p", { class: "soft" }, "Cases judged, for each value. One that was never reached may be pinned out, or illegal on this architecture."),
    fields([...keys, ["edge cases", Object.entries(t.relations).map(([name, n]) => chip(name, n, 0))]]),
    reasons.length > 0 && table(["not judged", "cases", "why"], reasons),
    fields([["Sizes", list(t.time_by_size)], ["Hazards", list(t.hazards)], ["Not tested", list(t.not_tested)]]), t.notes.map((note) => html("pre", {}, note)),
    launched.length > 0 && folded(`${plural(launched.length, "kernel")} launched`, false, () => table(["launches", "kernel"], launched.map(([name, n]) => [count(n), html("pre", {}, name)]))),
    files.length > 0 && html("p", { class: "soft" }, "The source. Grey lines have no code in any config that ran: the compiler dropped them, or put them under another line."),
    files.map(sourceFile));
}

function report({ summary, gaps }) {
  const { findings, targets, known } = summary, noun = known.length ? "new finding" : "finding";
  const headline = findings.length ? plural(findings.length, noun) : summary.cases ? `No ${noun}s` : "Nothing was judged";
  const status = (k) => ({ fails: "still fails", passes: html("b", {}, "no longer fails") })[k.status] ?? `not checked: ${k.why}`;
  return [html("h1", {}, `tilefuzz: ${headline}`),
    html("p", { class: "soft" }, `${summary.command}: ${plural(summary.cases, "case")} in ${summary.seconds} s${"seed" in summary ? `, with seed ${summary.seed}` : ""}`),
    table(["target", "device", "ran on", "cases", "configs", "failed", "refused", "unrunnable", "unchecked"],
      targets.map((t) => [t.target, t.device, t.execution === "hardware" ? t.model : t.execution, ...[t.cases, t.configs, t.failed, t.refused, t.unrunnable, t.unchecked].map(count)])),
    gaps.map((why) => html("p", { class: "rule" }, `Not checked: ${why}`)),
    findings.length > 0 && html("h2", {}, "Findings"),
    findings.length > 1 && html("ol", {}, findings.map((f, i) => html("li", {}, html("a", { href: `#finding-${i}` }, f.title)))),
    findings.map(finding),
    known.length > 0 && [html("h2", {}, "Known findings"), table(["id", "finding", "in this run", "note"], known.map((k) => [k.id, k.title, status(k), k.note]))],
    html("h2", {}, "What was covered"), targets.map((t) => coverage(t, summary.command === "merge"))];
}

function matrix(m) {
  const holders = new Map(), odd = new Set(m.disagreements.map((d) => `${d.lane} ${d.slot}`));
  let rows = 0, cols = 0;
  m.lanes.forEach((slots, lane) => slots.forEach((place, slot) => {
    if (!place.includes(",")) return;
    const [r, c] = place.split(",").map(Number);
    [rows, cols] = [Math.max(rows, r + 1), Math.max(cols, c + 1)];
    holders.set(place, [...(holders.get(place) ?? []), { lane, slot }]);
  }));
  const picture = grid(m.name, 0, 0, rows, cols, 24, (r, c) => {
    const all = holders.get(`${r},${c}`) ?? [];
    return { text: all.length ? String(all[0].lane) : "?", kind: !all.length || all.some((h) => odd.has(`${h.lane} ${h.slot}`)) ? "bad" : all[0].lane % 2 ? "other" : "good",
      hover: [`${m.name}[${r}][${c}]`, ...all.map((h) => `${m.lane_is} ${h.lane}, slot ${h.slot}: ${m.registers[h.slot]}`)].join("\n") };
  });
  const code = [["get_i", m.row], ["get_j", m.column]].map(([name, formula]) =>
    formula ? `__device__ inline int ${name}(int ${m.lane_is}, int slot) { return ${formula}; }` : `// ${name} has no short formula.`);
  return html("section", {}, html("h3", {}, `${m.name} (${m.type})`), html("pre", {}, code.join("\n")),
    figure(picture, `The ${m.lane_is} that holds each element. Point at one for its register and bits.`),
    m.disagreements.length > 0 && table([m.lane_is, "slot", "measured", "documented"], m.disagreements.map((d) => [d.lane, d.slot, d.measured, d.documented])));
}

const views = {
  report,
  lanes: ({ map }) => [html("h1", {}, map.instruction),
    html("p", {}, `Measured on ${map.device} (${map.execution}). It ${map.agrees ? "agrees" : "DISAGREES"} with the documented layout.`),
    html("p", { class: "soft" }, "A probe sees rows, columns and K only up to a relabelling that the operands share: the labels are the documented ones."),
    map.matrices.map(matrix)],
  outputs: ({ map }) => [html("h1", {}, `${map.target} on ${map.device} (${map.execution})`), outputs(map)],
};
make(document.querySelector("main"), {}, views[data.view](data));
document.title = document.querySelector("h1").textContent;

document.addEventListener("pointermove", (event) => {
  tip.hidden = !event.target.hover;
  tip.textContent = event.target.hover ?? "";
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 4)}px`;
});
