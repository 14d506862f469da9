// The tab of failures that no verdict raised.

const failures = report.other_failures;

const rowOf = ({ test, when, message }) => html(
  "div", { class: "row" },
  html("span", { class: "badge failed" }, ["collect", "setup", "teardown"].includes(when) ? "error" : "failed"),
  html("code", { class: "name" }, test), html("span", { class: "soft small" }, when), html("pre", {}, message),
);

if (failures.length) {
  addTab({
    name: "failures", order: 20, title: "Other failures", tally: number(failures.length), urgency: 2,
    headline: plural(failures.length, report.checks.length ? "other failure" : "failure"),
    view: () => html("p", { class: "soft" }, "Failures that no verdict raised, such as a plain assert or a usage error."),
    list: { items: failures, noun: "failure", textOf: ({ test, message }) => joined(test, message), rowOf },
  });
}
