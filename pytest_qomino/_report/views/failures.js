// The tab of failures that no verdict raised.

const failures = report.other_failures;
const wordFor = ({ when }) => (["collect", "setup", "teardown"].includes(when) ? "error" : "failed");

const rowOf = (failure) => html(
  "div", { class: "row" },
  html("span", { class: "badge failed" }, wordFor(failure)),
  html("code", { class: "name" }, titleOf(failure)),
  html("span", { class: "soft small place" }, joined(wordFor(failure) === "error" && failure.when, failure.place)),
  html("pre", {}, failure.message),
  replayView(failure.replay),
);

if (failures.length) {
  addTab({
    name: "failures", order: 20, title: "Other failures", tally: number(failures.length),
    urgency: report.checks.some((check) => check.raised && check.test_status === "failed") ? 2 : 2.5,
    view: () => html("p", { class: "soft" }, "Failures that no verdict raised, such as a plain assert or a usage error."),
    list: {
      items: failures, noun: "failure", rowOf,
      textOf: (failure) => joined(titleOf(failure), failure.test, wordFor(failure), failure.when, failure.place, failure.message),
    },
  });
}
