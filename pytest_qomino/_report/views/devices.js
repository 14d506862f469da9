// The tab of tests against devices, for a run on several.

const BADGES = { pass: "pass", bug: "bug", failed: "bug", noise: "noise", undecided: "undecided" };

const overlap = (one, other) => one.outcome === other.outcome && other.device_error_low !== null
  && other.device_error_low <= one.device_error_high;

function bestText({ best, results }) {
  const isClose = Object.entries(results)
    .some(([device, other]) => device !== best && device !== "ideal" && overlap(results[best], other));
  return isClose ? " (best, but within chance)" : " (best)";
}

function cellOf(result, best) {
  if (!result) return html("td", { class: "soft" }, "no verdict");
  const { outcome, device_error: error, device_error_low: low, device_error_high: high } = result;
  return html(
    "td", {}, html("span", { class: `badge ${BADGES[outcome]}` }, outcome), " ",
    error !== null && [
      html(best ? "strong" : "span", {}, short(error), best),
      html("div", { class: "soft small" }, `${short(low)} to ${short(high)}`),
    ],
  );
}

const tableOf = ({ devices, tests, best, as_good: asGood }) => html(
  "div", { class: "intro devices" },
  best && html("p", {}, "Best device: ", html("strong", {}, best), ".",
    asGood.length > 0 && ` These shots cannot tell it from ${asGood.join(" or ")}.`),
  tests.length > 0 && html(
    "table", {},
    html("caption", { class: "soft small" }, "Each test's outcome, and its largest device error with the interval."),
    html("tr", {}, ["Test", ...devices].map((name) => html("th", { scope: "col" }, name))),
    tests.map((row) => html(
      "tr", {}, html("th", { scope: "row" }, html("code", {}, nameOf(row.test))),
      devices.map((device) => cellOf(row.results[device], device === row.best && bestText(row))),
    )),
  ),
);

if (report.devices) {
  addTab({ name: "devices", order: 30, title: "Devices", urgency: 1.5, view: () => report.devices.map(tableOf) });
}
