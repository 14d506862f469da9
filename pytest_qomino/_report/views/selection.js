// The tab of the tests that selection kept or left out.

const GROUPS = {
  changed: "Kept: may have changed",
  cover: "Kept: coverage, mutants, past faults",
  pinned: "Kept: always runs",
  "over-budget": "Left out, but may have changed",
  unchanged: "Left out",
};

const rowOf = ({ id, group, reason, seconds }) => html(
  "div", { class: "row" },
  html("span", { class: `badge ${group}` }, group), html("code", { class: "name" }, nameOf(id)),
  html("span", { class: "soft small" }, seconds && duration(seconds)), html("p", { class: "soft" }, reason),
);

const { selection } = report;
if (selection) {
  const kept = `${number(selection.num_selected)} of ${number(selection.num_tests)}`;
  addTab({
    name: "selection", order: 80, title: "Selection", tally: kept, urgency: 0.5,
    view: () => html(
      "div", { class: "intro" },
      html("p", {}, `The method “${selection.method}” ${selection.summary}.`),
      selection.notes.filter((note) => !report.warnings.includes(note)).map(caption),
    ),
    list: {
      items: selection.tests, noun: "test", kinds: GROUPS, rowOf,
      kindsOf: (test) => [test.group],
      textOf: (test) => joined(nameOf(test.id), test.id, test.group, test.reason),
    },
  });
}
