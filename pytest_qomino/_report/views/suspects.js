// The suspects of a failed check, and under --qomino-locate the tab of the lines that they point to.

const marked = (drawing) => drawing.split(/(▶[^◀\n]*◀)/).map((part, index) => (index % 2 ? html("mark", {}, part) : part));

function sourceView({ place, source }) {
  const own = Number(place.split(":").pop());
  const width = String(source.at(-1).line).length;
  return html("pre", { class: "box suspect-source" }, source.map(({ line, text }) =>
    html(line === own ? "mark" : "span", {}, `${String(line).padStart(width)}  ${text}\n`)));
}

function suspectView(suspect, rank) {
  const drawing = suspect.drawing && html("pre", { class: "box suspect-drawing", tabindex: 0 }, marked(suspect.drawing));
  const view = html(
    "details", { class: "suspect" },
    html("summary", {},
      html("span", { class: `badge ${suspect.is_repair ? "pass" : "noise"}` }, suspect.is_repair ? "repair" : "suspect"), " ",
      suspect.place && [html("code", { class: "suspect-place" }, suspect.place), " "],
      `${suspect.gate}. ${suspect.change}`),
    suspect.source.length && sourceView(suspect),
    drawing,
  );
  view.addEventListener("toggle", () => {
    const mark = drawing && drawing.querySelector("mark");
    if (mark) drawing.scrollTo(mark.offsetLeft - drawing.clientWidth / 2, mark.offsetTop - drawing.clientHeight / 2);
  });
  view.open = rank === 0;
  return html("div", { class: "suspect-row" }, view);
}

addSection({
  order: 15, title: "Suspects",
  view(_, { suspects = [] }) {
    const shown = suspects.slice(0, 3);
    const lacksLines = !report.suspect_lines && !shown.some((suspect) => suspect.place);
    return shown.length && [
      shown.map(suspectView),
      shown.some((suspect) => suspect.is_repair) && caption("A repair makes this one check pass. It may not be what you meant."),
      lacksLines && caption("For their lines of source, run pytest with --qomino-locate."),
    ];
  },
});

const lines = report.suspect_lines ?? [];
if (lines.length) {
  addTab({
    name: "lines", order: 30, title: "Suspect lines", tally: number(lines.length),
    view: () => html("p", { class: "soft" }, "The lines that explain the failed checks, the likeliest first."),
    list: {
      items: lines, noun: "line",
      textOf: (line) => joined(line.place, line.source, nameOf(line.test)),
      rowOf: (line) => html(
        "div", { class: "row" },
        html("span", { class: `badge ${line.num_repaired ? "pass" : "noise"}` }, line.num_repaired ? "repair" : "suspect"),
        html("code", { class: "name" }, line.place),
        html("span", { class: "soft small" }, joined(plural(line.num_checks, "check"), line.num_repaired && `${number(line.num_repaired)} repaired`)),
        line.source && html("pre", { class: "box" }, line.source),
        html("p", {}, `In ${nameOf(line.test)}: ${line.example}`),
      ),
    },
  });
}
