// The tab of the mutants: the score by file, each file's source with its survivors, and the list of them all.

const STATUSES = {
  survived: "No test noticed",
  killed: "A test failed",
  timeout: "A test did not end",
  equivalent: "Changes nothing: not counted",
  invalid: "Only refused: not counted",
};

// Rounded down, as in the terminal.
const percent = (score) => (score === null ? "none" : `${Math.floor(score * 10 + 1e-6) / 10}%`);
const badge = (mutant) => html("span", { class: `badge ${mutant.status}` }, mutant.status);

function adviceOn({ id, note, input, circuit, test, check }) {
  const where = circuit ?? `a circuit of ${test ? nameOf(test) : "an import"}`;
  return [
    caption(note),
    input !== null && html("p", {}, `The input ${input} shows it in ${where}.${check ? " This check would notice:" : ""}`),
    check && replayView(check),
    check && caption("It states what the code does, right or wrong. Read it before you paste it."),
    caption(`To run it again, add --qomino-mutant=${id}`),
  ];
}

function sourceView(file) {
  const byLine = new Map();
  for (const mutant of mutation.mutants.filter(({ path }) => path === file.path)) {
    byLine.set(mutant.line, [...(byLine.get(mutant.line) ?? []), mutant]);
  }
  return html("div", { class: "mutated" }, file.source.replace(/\n$/, "").split("\n").map((text, index) => {
    const mutants = byLine.get(index + 1) ?? [];
    const survivors = mutants.filter(({ status }) => status === "survived");
    const tone = survivors.length ? "survived" : mutants.some(({ killed_by }) => killed_by.length) ? "killed" : "";
    return [
      html("div", { class: `source-line ${tone}` }, html("code", { class: "soft" }, `${index + 1}`), html("code", {}, text)),
      survivors.map((mutant) => html(
        "details", { class: "survivor" }, html("summary", {}, badge(mutant), " ", mutant.change), adviceOn(mutant),
      )),
    ];
  }));
}

function fileView(file, position) {
  const counts = Object.entries(file.num_mutants).map(([status, count]) => count && `${number(count)} ${status}`);
  const fill = () => view.open && view.children.length === 1 && view.append(sourceView(file));
  const view = html("details", { class: "mutated-file", toggle: fill }, html(
    "summary", { class: "row" },
    html("span", { class: `badge ${file.num_mutants.survived ? "survived" : "killed"}` }, percent(file.score)),
    html("code", { class: "name" }, file.path), html("span", { class: "soft small" }, joined(...counts)),
  ));
  view.open = position === 0 && file.num_mutants.survived > 0;
  fill();
  return view;
}

const rowOf = (mutant) => html(
  "div", { class: "row" },
  badge(mutant), html("code", { class: "name" }, `${mutant.path}:${mutant.line} ${mutant.change}`),
  html("code", { class: "soft" }, mutant.id),
  html("p", { class: "soft" }, joined(...mutant.killed_by.map((test) => `caught by ${nameOf(test)}`), mutant.note)),
);

const { mutation } = report;
if (mutation) {
  const rank = (mutant) => Object.keys(STATUSES).indexOf(mutant.status);
  const files = [...mutation.files].sort((one, other) => (one.score ?? 100) - (other.score ?? 100));
  addTab({
    name: "mutants", order: 70, title: "Mutants", tally: percent(mutation.score), urgency: 1.5,
    headline: `${plural(mutation.num_mutants.survived, "mutant")} survived`,
    warnings: [
      !mutation.is_complete && "Not every mutant has a result, so more may survive.",
      mutation.narrowed_to?.length > 0 && `The score of the mutants is only of ${mutation.narrowed_to.join(", and of ")}.`,
      mutation.left_out.length > 0
        && `The mutants ran without ${plural(mutation.left_out.length, "test")}. A survivor may be no gap in the whole suite.`,
    ].filter(Boolean),
    view: () => html(
      "div", { class: "intro" },
      mutation.notes.map(caption), files.length && html("div", { class: "rows" }, files.map(fileView)),
    ),
    list: {
      items: [...mutation.mutants].sort((one, other) => rank(one) - rank(other)), noun: "mutant", kinds: STATUSES, rowOf,
      kindsOf: (mutant) => [mutant.status],
      textOf: (mutant) => joined(`${mutant.path}:${mutant.line}`, mutant.change, mutant.id, ...mutant.killed_by.map(nameOf)),
    },
  });
}
