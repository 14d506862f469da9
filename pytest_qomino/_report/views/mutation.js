// Two tabs: the mutants, each of which opens on its source and its check; and each file with its survivors.

const NEIGHBOURS = 3; // Lines on either side of a mutant's own.
const STATUSES = {
  survived: "No test noticed",
  killed: "A test failed",
  timeout: "A test did not end",
  equivalent: "Changes nothing: not counted",
  invalid: "Only refused: not counted",
};

// Rounded down, as in the terminal.
const percent = (score) => (score === null ? "none" : `${Math.floor(score * 10 + 1e-6) / 10}%`);
const survived = (mutant) => mutant.status === "survived";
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

// The lines `first` to `last` of a file, with the line `own` in bold. `below(mutants)` gives what stands under a line.
function sourceView(path, { first = 1, last = Infinity, own = null, below = () => null }) {
  const byLine = new Map();
  for (const mutant of mutation.mutants.filter((one) => one.path === path)) {
    byLine.set(mutant.line, [...(byLine.get(mutant.line) ?? []), mutant]);
  }
  const lines = mutation.files.find((file) => file.path === path).source.replace(/\n$/, "").split("\n");
  return html("div", { class: "mutated" }, lines.slice(first - 1, last).map((text, index) => {
    const mutants = byLine.get(first + index) ?? [];
    const tone = mutants.some(survived) ? "survived" : mutants.some(({ killed_by }) => killed_by.length) ? "killed" : "";
    return [
      html("div", { class: `source-line ${tone}` }, html("code", { class: "soft" }, `${first + index}`),
        html("code", { class: first + index === own ? "name" : "" }, text)),
      below(mutants),
    ];
  }));
}

function mutantRow(mutant, position) {
  const remarks = joined(...mutant.killed_by.map((test) => `caught by ${nameOf(test)}`), mutant.note);
  const head = [
    badge(mutant), html("code", { class: "name" }, `${mutant.path}:${mutant.line} ${mutant.change}`),
    html("code", { class: "soft" }, mutant.id), remarks && html("p", { class: "soft" }, remarks),
  ];
  const around = { first: Math.max(1, mutant.line - NEIGHBOURS), last: mutant.line + NEIGHBOURS, own: mutant.line };
  const bodyOf = () => html(
    "div", {}, sourceView(mutant.path, around), html("div", { class: "advice" }, adviceOn({ ...mutant, note: null })),
  );
  return openingRow(head, bodyOf, { isOpen: position === 0 && survived(mutant) });
}

function fileRow(file, position) {
  const counts = Object.entries(file.num_mutants).map(([status, count]) => count && `${number(count)} ${status}`);
  const head = [
    html("span", { class: `badge ${file.num_mutants.survived ? "survived" : "killed"}` }, percent(file.score)),
    html("code", { class: "name" }, file.path), html("span", { class: "soft small" }, joined(...counts)),
  ];
  const below = (mutants) => mutants.filter(survived).map((mutant) => html(
    "details", { class: "advice survivor" }, html("summary", {}, badge(mutant), " ", mutant.change), adviceOn(mutant),
  ));
  return openingRow(head, () => sourceView(file.path, { below }), { isOpen: position === 0 && file.num_mutants.survived > 0 });
}

const { mutation } = report;
if (mutation) {
  const rank = (mutant) => Object.keys(STATUSES).indexOf(mutant.status);
  addTab({
    name: "mutants", order: 70, title: "Mutants", tally: percent(mutation.score), urgency: 1.5,
    view: () => mutation.notes.length && html("div", { class: "intro" }, mutation.notes.map(caption)),
    list: {
      items: [...mutation.mutants].sort((one, other) => rank(one) - rank(other)),
      noun: "mutant", kinds: STATUSES, rowOf: mutantRow,
      kindsOf: (mutant) => [mutant.status],
      textOf: (mutant) => joined(
        mutant.status, `${mutant.path}:${mutant.line}`, mutant.change, mutant.id, ...mutant.killed_by.map(nameOf),
      ),
    },
  });
  addTab({
    name: "files", order: 71, title: "Mutated files", tally: number(mutation.files.length),
    list: {
      items: [...mutation.files].sort((one, other) => (one.score ?? 100) - (other.score ?? 100)),
      noun: "file", rowOf: fileRow, textOf: (file) => file.path,
    },
  });
}
