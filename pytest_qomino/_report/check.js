// One check: a row that opens on its diagnosis, counts, margins, circuit and replay command.

const TONES = { pass: "pass", fail: "bug", inconclusive: "" };

const section = (title, ...children) => html("section", {}, html("h3", {}, title), children);
const caption = (text) => text && html("p", { class: "soft small" }, text);

function checkRow(check, position) {
  const status = check.outcome !== "pass" && check.test_status !== "failed" && check.test_status;
  const aside = joined(status && `test ${status}`, check.backend, check.shots && plural(check.shots, "shot"),
    check.device_error !== null && `device error ${short(check.device_error)}`);
  const head = [
    html("span", { class: `badge ${check.outcome}` }, check.outcome),
    html("code", { class: "name" }, [check.test, check.subtest].filter(Boolean).join(" ")),
    html("span", { class: "soft small" }, aside),
    check.outcome !== "pass" && html("p", { class: "reason" }, check.reason),
  ];
  const row = html("details", {}, html("summary", { class: "row" }, head));
  const fill = () => row.children.length === 1 && row.append(checkBody(check));
  row.addEventListener("toggle", fill);
  if (check.outcome !== "pass" && position === 0) {
    row.open = true;
    fill();
  }
  return row;
}

function checkBody(check) {
  const details = check.details;
  const figures = facts([
    ["exact check", !check.exact && "none: counts alone"],
    ["fidelity without noise", check.fidelity !== null && fidelityText(check.fidelity)],
    ["margin", check.margin !== null && signed(check.margin)],
    ["device error", check.device_error !== null && errorText(check)],
    ["seed", check.shots && String(check.seed)],
    ["oracle", check.shots && details?.oracle],
    ["made at", details?.place],
  ]);
  if (!details) {
    return html("div", { class: "body" }, html("p", { class: "reason" }, check.reason), figures, check.notes.map(caption));
  }
  const advice = [...details.diagnosis, ...details.notes.map((note) => `Note: ${note}`)];
  const looks = details.looks.filter((look) => look.margin !== null && look.stage !== "device error");
  const charts = [
    details.counts.length && section("Counts", countsChart(details)),
    looks.length && section("Margin from look to look", marginChart(looks, details)),
  ].filter(Boolean);
  return html(
    "div", { class: "body" },
    figures,
    advice.length && section("Diagnosis", html("pre", {}, advice.join("\n"))),
    charts.length && html("div", { class: "charts" }, charts),
    details.circuit && section("Circuit", circuitView(details.circuit)),
    check.replay && section("Replay", replayView(check.replay)),
  );
}

const short = (value) => String(Number(value.toPrecision(3)));
const errorText = ({ device_error: error, device_error_low: low, device_error_high: high }) =>
  `${short(error)} (between ${short(low)} and ${short(high)})`;
const fidelityText = (fidelity) => fidelity.toFixed(1 - fidelity > 1e-10 && 1 - fidelity < 1e-5 ? 10 : 6);

function countsChart({ counts, expected_bits: expected, num_counted: total, num_bitstrings: numSeen }) {
  const largest = Math.max(...counts.map(({ count }) => count));
  const cells = counts.map(({ bits, count }) => {
    const kind = bits === expected ? "expected" : "";
    return [
      html("code", { class: kind }, bits),
      html("div", { class: `track ${kind}` }, html("span", { style: `width: ${(100 * count) / largest}%` })),
      html("span", { class: "small" }, `${((100 * count) / total).toFixed(1)}%`),
      html("span", { class: "soft small" }, number(count)),
    ];
  });
  const numHidden = numSeen - counts.filter(({ count }) => count).length;
  const hidden = total - sum(counts.map(({ count }) => count));
  return [
    html("div", { class: "counts" }, cells),
    caption(joined(
      expected !== null && "The expected bitstring is in blue",
      numHidden && `${plural(hidden, "shot")} gave ${number(numHidden)} other${numHidden === 1 ? "" : "s"}`,
    )),
  ];
}

function marginChart(looks, { gamma, num_looks: numLooks }) {
  const [width, height, left, right, top, bottom] = [440, 190, 48, 420, 12, 152];
  const hasGamma = looks.some((look) => look.stage === "dominance");
  const goal = hasGamma ? gamma : 0;
  const margins = [goal, ...looks.map((look) => look.margin)];
  const padding = (Math.max(...margins) - Math.min(...margins)) * 0.1 || 0.05;
  const [low, high] = [Math.min(...margins) - padding, Math.max(...margins) + padding];
  const x = (index) => left + ((right - left) * (index + 0.5)) / looks.length;
  const y = (margin) => bottom - ((bottom - top) * (margin - low)) / (high - low);

  const magnitude = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = magnitude * [1, 2, 5, 10].find((factor) => (high - low) / (magnitude * factor) <= 6);
  const grid = [];
  for (let tick = Math.ceil(low / step); tick * step <= high; tick++) {
    const [level, label] = [y(tick * step), signed(tick * step, Math.max(0, -Math.floor(Math.log10(step))))];
    grid.push(
      svg("line", { x1: left, x2: right, y1: level, y2: level }),
      svg("text", { x: left - 6, y: level + 4, "text-anchor": "end" }, label),
    );
  }
  const lines = [...new Set(looks.map((look) => look.stage))].map((stage) => {
    const points = looks.flatMap((look, index) => (look.stage === stage ? `${x(index)},${y(look.margin)}` : []));
    return svg("polyline", { points: points.join(" "), "stroke-dasharray": stage === "probe" ? "2 3" : "none" });
  });
  const marks = looks.map((look, index) => {
    const [cx, cy, tone] = [x(index), y(look.margin), { class: `look ${TONES[look.decision]}` }];
    const tip = svg("title", {}, `${look.stage}, ${plural(look.shots, "shot")}: ${signed(look.margin)}, ${look.decision}`);
    const isLabelled = (looks.length - 1 - index) % Math.ceil(looks.length / 8) === 0;
    return [
      look.stage === "probe"
        ? svg("rect", { ...tone, x: cx - 4, y: cy - 4, width: 8, height: 8 }, tip)
        : svg("circle", { ...tone, cx, cy, r: 4 }, tip),
      isLabelled && svg("text", { x: cx, y: bottom + 16, "text-anchor": "middle" }, number(look.shots)),
    ];
  });
  const description = `Margins: ${looks.map((look) => signed(look.margin)).join(", ")}`;
  return [
    svg(
      "svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": description },
      grid, svg("line", { class: "goal", x1: left, x2: right, y1: y(goal), y2: y(goal) }), lines, marks,
      svg("text", { x: (left + right) / 2, y: height - 4, "text-anchor": "middle" }, "shots so far"),
    ),
    caption(joined(
      hasGamma && `A pass must clearly lie above the dashes (gamma = ${gamma})`,
      "Hollow is inconclusive, green passed, red failed",
      looks.some((look) => look.stage === "probe") && "Squares are probes",
      numLooks > looks.length && `The last ${looks.length} of ${number(numLooks)} looks`,
    )),
  ];
}

function circuitView({ drawing, gates, num_qubits: numQubits, num_instructions: size, num_drawn: numDrawn }) {
  const tally = gates.map(({ name, count }) => `${number(count)} ${name}`).join(", ");
  return [
    drawing && html("pre", { class: "box drawing", tabindex: 0 }, drawing),
    caption(joined(
      plural(numQubits, "qubit"),
      plural(size, "instruction") + (tally && `: ${tally}`),
      numDrawn < size && (drawing ? `the first ${number(numDrawn)} are drawn` : "it cannot be drawn here"),
    )),
  ];
}

function replayView(command) {
  const code = html("code", {}, command);
  const copy = async ({ target }) => {
    getSelection().selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(command);
      target.textContent = "Copied";
    } catch {
      target.textContent = "Selected"; // Browsers refuse the clipboard to pages served without TLS.
    }
  };
  return html("div", { class: "box replay" }, code, html("button", { class: "plain", click: copy }, "Copy"));
}
