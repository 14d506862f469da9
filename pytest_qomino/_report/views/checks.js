// The tab of checks. Each is a row that opens on its figures and its sections.

const OUTCOMES = {
  bug: "The circuit is wrong",
  undecided: "The counts did not settle it",
  noise: "Right, but the device hides it",
  pass: "As expected",
};

const errorText = ({ device_error: error, device_error_low: low, device_error_high: high }) =>
  `${short(error)} (between ${short(low)} and ${short(high)})`;
const fidelityText = (fidelity) => fidelity.toFixed(1 - fidelity > 1e-10 && 1 - fidelity < 1e-5 ? 10 : 6);

function checkRow(check, position) {
  const status = check.outcome !== "pass" && check.test_status !== "failed" && check.test_status;
  const aside = joined(status && `test ${status}`, check.backend, check.shots && plural(check.shots, "shot"),
    check.device_error !== null && `device error ${short(check.device_error)}`);
  const head = [
    html("span", { class: `badge ${check.outcome}` }, check.outcome),
    html("code", { class: "name" }, [nameOf(check.test), check.subtest].filter(Boolean).join(" ")),
    html("span", { class: "soft small" }, aside),
    check.outcome !== "pass" && html("p", { class: "reason" }, check.reason),
  ];
  const row = html("details", {}, html("summary", { class: "row" }, head));
  const fill = () => row.children.length === 1 && row.append(checkBody(check));
  row.addEventListener("toggle", fill);
  if (check.outcome !== "pass" && position === 0) {
    row.open = true;
    fill();
  }
  return row;
}

function checkBody(check) {
  const details = check.details;
  const figures = facts([
    ["exact check", !check.exact && "none: counts alone"],
    ["fidelity without noise", check.fidelity !== null && fidelityText(check.fidelity)],
    ["margin", check.margin !== null && signed(check.margin)],
    ["device error", check.device_error !== null && errorText(check)],
    ["seed", check.shots && String(check.seed)],
    ["oracle", check.shots && details?.oracle],
    ["made at", details?.place],
  ]);
  if (!details) {
    return html("div", { class: "body" }, html("p", { class: "reason" }, check.reason), figures, check.notes.map(caption),
      check.error_budget && html("pre", {}, check.error_budget.text));
  }
  const sections = inOrder(SECTIONS).map(({ title, view, isHalf }) => {
    const content = view(check, details);
    const part = content && section(typeof title === "function" ? title(check) : title, content);
    if (part && isHalf) part.className = "half";
    return part;
  });
  return html("div", { class: "body" }, figures, sections);
}

addSection({
  order: 10, title: "Diagnosis",
  view(check, { diagnosis, notes }) {
    const lines = [...diagnosis, ...notes.map((note) => `Note: ${note}`)];
    return lines.length && html("pre", {}, lines.join("\n"));
  },
});
addSection({ order: 90, title: "Replay", view: ({ replay }) => replay && replayView(replay) });

const { checks } = report;
const numFailed = checks.length - report.num_checks.pass;
addTab({
  name: "checks", order: 10, title: "Checks", tally: number(checks.length),
  urgency: numFailed ? 2 : Math.min(1, checks.length),
  headline: numFailed
    ? `${number(numFailed)} of ${plural(checks.length, "check")} did not pass`
    : checks.length && `${plural(checks.length, "check")} passed`,
  list: {
    items: checks, noun: "check", kinds: OUTCOMES, rowOf: checkRow,
    kindsOf: (check) => [check.outcome],
    textOf: (check) => joined(
      nameOf(check.test), check.test, check.subtest, check.outcome, check.backend, check.details?.place,
      check.outcome !== "pass" && check.reason,
    ),
  },
});
