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

const firstFailures = new Map(report.other_failures.map((failure) => [failure.test, failure]).reverse());
const isInFailedTest = (check) => check.outcome === "pass" && ["failed", "error"].includes(check.test_status);

function whyItsTestFailed({ test }) {
  const failure = firstFailures.get(test);
  const cause = failure ? `${failure.place ? ` at ${failure.place}` : ""}: ${failure.message.split("\n")[0]}` : " on another check.";
  return `This check passed, but its test failed${cause}`;
}

function checkRow(check, position) {
  const status = check.test_status !== (check.outcome === "pass" ? "passed" : "failed") && check.test_status;
  const aside = joined(status && !isInFailedTest(check) && `test ${status}`, check.backend,
    check.shots && plural(check.shots, "shot"), check.device_error !== null && `device error ${short(check.device_error)}`);
  const [tone, word, reason] = isInFailedTest(check)
    ? ["failed", "test failed", whyItsTestFailed(check)]
    : [check.outcome, check.outcome, check.outcome !== "pass" && check.reason];
  const head = [
    html("span", { class: `badge ${tone}` }, word),
    html("code", { class: "name" }, titleOf(check)),
    html("span", { class: "soft small" }, aside),
    reason && html("p", { class: "reason" }, reason),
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
    ["jobs", check.job_ids?.join(", ")],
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

const rank = (check) => (check.outcome !== "pass" ? 0 : isInFailedTest(check) ? 1 : 2);
const checks = [...report.checks].sort((one, other) => rank(one) - rank(other));
const numShadowed = checks.filter(isInFailedTest).length;
if (numShadowed) OUTCOMES.pass = `${number(numShadowed)} of them in a test that failed`;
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
      titleOf(check), check.test, check.outcome, check.test_status, check.backend, check.details?.place,
      check.outcome !== "pass" && check.reason, isInFailedTest(check) && whyItsTestFailed(check),
    ),
  },
});
