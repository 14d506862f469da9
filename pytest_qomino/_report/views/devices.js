// The tab of tests against devices, for a run on several. Each cell names its device, so no heading can scroll away.

const overlap = (one, other) => one.outcome === other.outcome && other.device_error_low !== null
  && other.device_error_low <= one.device_error_high;

function bestText({ best, results }) {
  const isClose = Object.entries(results)
    .some(([device, other]) => device !== best && device !== "ideal" && overlap(results[best], other));
  return isClose ? "best, within chance" : "best";
}

function cellOf(device, result, best) {
  const name = html("dt", {}, device);
  if (!result) return html("div", {}, name, html("dd", { class: "soft" }, "no verdict"));
  const { outcome, device_error: error, device_error_low: low, device_error_high: high } = result;
  return html("div", {}, name, html(
    "dd", {}, html("span", { class: `badge ${outcome}` }, outcome), " ",
    error !== null && [
      short(error),
      html("div", { class: "soft small" }, `${short(low)} to ${short(high)}`),
      best && html("strong", { class: "small" }, best),
    ],
  ));
}

const rowOf = (row) => html(
  "div", { class: "devices" },
  html("code", { class: "name" }, nameOf(row.test)),
  html("dl", {}, row.devices.map((device) => cellOf(device, row.results[device], device === row.best && bestText(row)))),
);

const winnerOf = ({ devices, best, as_good: asGood }) => best && html(
  "p", {}, report.devices.length > 1 ? `Best of ${devices.join(", ")}: ` : "Best device: ", html("strong", {}, best), ".",
  asGood.length > 0 && ` These shots cannot tell it from ${asGood.join(" or ")}.`,
);

if (report.devices) {
  addTab({
    name: "devices", order: 30, title: "Devices", urgency: 1.5,
    view: () => html(
      "div", { class: "intro" }, report.devices.map(winnerOf),
      caption("Each test's outcome on each device, and its largest device error with the interval."),
    ),
    list: {
      items: report.devices.flatMap(({ devices, tests }) => tests.map((row) => ({ ...row, devices }))), noun: "test", rowOf,
      textOf: ({ test, results }) => joined(
        nameOf(test), test, ...Object.entries(results).map(([device, { outcome }]) => `${device} ${outcome}`),
      ),
    },
  });
}
