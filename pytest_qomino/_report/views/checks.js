// The tab of checks. Each is a row that opens on its figures and its sections.

const OUTCOMES = {
  bug: "The circuit is wrong",
  undecided: "The counts did not settle it",
  noise: "Right, but the device hides it",
  pass: "The circuit is right",
};
const EXPECTED = "expected-failure";
const kindOf = (check) => (check.expected ? EXPECTED : check.outcome);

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

const proofWord = (check) => check.outcome === "pass" && (check.proved ? "proved" : "tested, not proved");

function labelOf(check) {
  if (isInFailedTest(check)) return { tone: "failed", word: "test failed", text: whyItsTestFailed(check) };
  if (check.expected) return { tone: EXPECTED, word: "expected", text: `${check.outcome}, which its test allows: ${check.reason}` };
  if (check.outcome !== "pass") return { tone: check.outcome, word: check.outcome, text: check.reason };
  return { tone: "pass", word: "pass", text: check.cost_change && `Same behaviour; ${check.cost_change}.` };
}

function checkRow(check, position) {
  const status = check.test_status !== (check.outcome === "pass" ? "passed" : "failed") && check.test_status;
  const aside = joined(status && !isInFailedTest(check) && `test ${status}`, proofWord(check), check.backend,
    check.shots && plural(check.shots, "shot"), check.device_error !== null && `device error ${short(check.device_error)}`);
  const { tone, word, text } = labelOf(check);
  const head = [
    html("span", { class: `badge ${tone}` }, word),
    html("code", { class: "name" }, titleOf(check)),
    html("span", { class: "soft small aside" }, aside),
    text && html("p", { class: "reason" }, text),
  ];
  const isOpen = position === 0 && check.outcome !== "pass" && !check.expected;
  return openingRow(head, () => checkBody(check), { isOpen });
}

function checkBody(check) {
  const details = check.details;
  const figures = facts([
    ["counterexample", details?.counterexample_text],
    ["decided by", check.exact ? check.method : "counts alone"],
    ["change in cost", check.cost_change],
    ["fidelity without noise", check.fidelity !== null && fidelityText(check.fidelity)],
    ["margin", check.margin !== null && signed(check.margin)],
    ["device error", check.device_error !== null && errorText(check)],
    ["of that, the circuit's own", check.device_error > 0 && typeof check.own_error === "number" && `about ${short(check.own_error)}`],
    ["seed", check.shots && String(check.seed)],
    ["oracle", check.shots && details?.oracle],
    ["jobs", check.job_ids?.join(", ")],
    ["made at", details?.place],
    ["called from", details?.callers.join(", from ")],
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

function rank(check) {
  if (check.expected) return 3;
  if (check.outcome !== "pass") return 0;
  if (isInFailedTest(check)) return 1;
  return check.cost_change ? 2 : 4;
}

const checks = [...report.checks].sort((one, other) => rank(one) - rank(other));
const numShadowed = checks.filter(isInFailedTest).length;
const [numPassed, numTested] = [report.num_checks.pass, report.num_unproved_passes];
if (numPassed) {
  OUTCOMES.pass = joined(
    numPassed > numTested && `${number(numPassed - numTested)} proved`,
    numTested && `${number(numTested)} tested on samples`,
    numShadowed && `${number(numShadowed)} in a test that failed`,
  );
}
if (checks.some((check) => check.expected)) OUTCOMES[EXPECTED] = "Did not pass, and its test allows that";

addTab({
  name: "checks", order: 10, title: "Checks", tally: number(checks.length),
  urgency: checks.some((check) => rank(check) === 0) ? 2 : Math.min(1, checks.length),
  list: {
    items: checks, noun: "check", kinds: OUTCOMES, rowOf: checkRow,
    kindsOf: (check) => [kindOf(check)],
    textOf: (check) => joined(
      titleOf(check), check.test, kindOf(check), check.test_status, proofWord(check), check.backend,
      check.details?.place, ...check.details?.callers ?? [], labelOf(check).text,
    ),
  },
});
