// The margin of a check from look to look, against the margin that a pass needs.
// Only a check that did not pass has this chart, so nothing in it is green.

const LATER_STAGES = { probe: "probes in other bases", "device error": "shots for max_device_error", control: "control" };
const ENDINGS = { fail: "failed the check", inconclusive: "did not settle it" };
const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [440, 190, 52, 430, 12, 152];

function gridLines(low, high, y) {
  const magnitude = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = magnitude * [1, 2, 5, 10].find((factor) => (high - low) / (magnitude * factor) <= 6);
  const grid = [];
  for (let tick = Math.ceil(low / step); tick * step <= high; tick++) {
    const [level, label] = [y(tick * step), signed(tick * step, Math.max(0, -Math.floor(Math.log10(step))))];
    grid.push(
      svg("line", { x1: LEFT, x2: RIGHT, y1: level, y2: level }),
      svg("text", { x: LEFT - 6, y: level + 4, "text-anchor": "end" }, label),
    );
  }
  return grid;
}

function chart(looks, outcome) {
  const values = looks.flatMap((look) => [look.margin, look.needed_margin]);
  const padding = (Math.max(...values) - Math.min(...values)) * 0.15 || 0.05;
  const [low, high] = [Math.min(...values) - padding, Math.max(...values) + padding];
  const x = (index) => LEFT + ((RIGHT - LEFT) * (index + 0.5)) / looks.length;
  const y = (margin) => BOTTOM - ((BOTTOM - TOP) * (margin - low)) / (high - low);
  const said = (look) => `${plural(look.shots, "shot")}: ${signed(look.margin)}, and a pass needs ${signed(look.needed_margin)}`;

  const goal = looks.flatMap((look, index) => [-0.5, 0.5].map((side) => `${x(index + side)},${y(look.needed_margin)}`));
  const marks = looks.map((look, index) => {
    const fromEnd = looks.length - 1 - index;
    const mark = { class: fromEnd ? "look" : `look ${outcome}`, cx: x(index), cy: y(look.margin), r: fromEnd ? 3.5 : 5 };
    const isLabelled = fromEnd % Math.ceil(looks.length / 8) === 0;
    return [
      svg("circle", mark, svg("title", {}, said(look))),
      isLabelled && svg("text", { x: x(index), y: BOTTOM + 16, "text-anchor": "middle" }, number(look.shots)),
    ];
  });
  return svg(
    "svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": looks.map(said).join("; ") },
    gridLines(low, high, y),
    svg("polyline", { class: "goal", points: goal.join(" ") }),
    svg("polyline", { points: looks.map((look, index) => `${x(index)},${y(look.margin)}`).join(" ") }),
    marks,
    svg("text", { x: (LEFT + RIGHT) / 2, y: HEIGHT - 4, "text-anchor": "middle" }, "shots so far"),
  );
}

function meaning(last, { gamma, oracle, counts, num_counted: total, expected_bits: bits }) {
  const line = `A pass must lie clearly above the dashes, at ${signed(last.needed_margin)}`;
  if (last.stage !== "dominance") return `The margin is how far the counts favour a pass. ${line}.`;
  const lead = `The margin is the share of ${bits} minus that of its strongest rival.`;
  if (last.needed_margin === gamma) return `${lead} ${line}${gamma || oracle === "paper" ? ", which is gamma" : ""}.`;
  const both = (2 * counts.find((row) => row.bits === bits).count) / total - last.margin;
  const isRaised = gamma || last.needed_margin > 0.11 * both;
  return `${lead} ${line}: ${isRaised ? "decay alone could give a lead that large" : `there ${bits} has 55% of the shots on the two`}.`;
}

function ending(last, { looks }) {
  const final = looks.at(-1);
  if (final.stage in LATER_STAGES && final.decision !== "pass" && last.decision === "pass") {
    return `The margin was enough. The ${LATER_STAGES[final.stage]} came after it, and ${ENDINGS[final.decision]}.`;
  }
  if (last.margin <= last.needed_margin) return null;
  return last.decision === "inconclusive"
    ? "The last margin lies above the dashes, but not by more than chance could give."
    : "The margin lies above the dashes, so it is not why this check failed. The reason stands at the top.";
}

addSection({
  order: 31, title: "Margin from look to look", isHalf: true,
  view({ outcome }, details) {
    const looks = details.looks.filter((look) => look.margin !== null && !(look.stage in LATER_STAGES));
    const numCut = details.num_looks - details.looks.length;
    const remark = looks.length && ending(looks.at(-1), details);
    return looks.length && [
      remark && html("p", { class: "small remark" }, remark),
      chart(looks, outcome),
      caption(meaning(looks.at(-1), details)),
      caption(numCut && `Only the last ${details.looks.length} of ${number(details.num_looks)} looks are kept.`),
    ];
  },
});
