// Under --qomino-reseed, the tab of the tests that passed, but fail under another seed.

const OTHER_CAUSES = {
  always: "It also fails when it runs again with its own seeds, so the seeds are not the cause.",
  unsteady: "It passed when that seed was tried again, so something other than the shots is random.",
};
const wordFor = ({ cause }) => (cause === "seed" ? "lucky" : "unsteady");

const rowOf = (finding) => html(
  "div", { class: "row" },
  html("span", { class: "badge noise" }, wordFor(finding)),
  html("code", { class: "name" }, nameOf(finding.test)),
  html("span", { class: "soft small" }, `fails under ${number(finding.num_failed)} of ${plural(reseeding.num_seeds, "seed")}`),
  html("pre", {}, finding.reason),
  finding.cause === "seed" ? replayView(finding.replay) : caption(OTHER_CAUSES[finding.cause]),
);

const { reseeding } = report;
if (reseeding) {
  addTab({
    name: "luck", order: 60, title: "Luck", tally: number(reseeding.tests.length), urgency: reseeding.tests.length ? 1.6 : 0.6,
    view: () => html("p", { class: "soft" }, `${plural(reseeding.num_tests, "test")} passed on shots, and ran again under `
      + `${plural(reseeding.num_seeds, "other seed")}. Those that failed then are listed here.`),
    list: {
      items: reseeding.tests, noun: "test", rowOf,
      textOf: (finding) => joined(nameOf(finding.test), finding.test, wordFor(finding), finding.reason),
    },
  });
}
