// The margin of a check, from look to look.

const TONES = { pass: "pass", fail: "bug", inconclusive: "" };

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

addSection({
  order: 31, title: "Margin from look to look", isHalf: true,
  view(_, details) {
    const looks = details.looks.filter((look) => look.margin !== null && look.stage !== "device error");
    return looks.length && marginChart(looks, details);
  },
});
