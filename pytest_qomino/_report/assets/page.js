// The frame of the page: a headline, warnings, the tabs and a footer.

const tabs = inOrder(TABS);
const firstTab = tabs.reduce((best, tab) => ((tab.urgency ?? 0) > (best.urgency ?? 0) ? tab : best));
const stage = html("div", { id: "view" });

function header() {
  const tests = Object.entries(report.num_tests).filter(([, total]) => total);
  const shots = sum(report.checks.map((check) => check.shots));
  const backends = [...new Set(report.checks.map((check) => check.backend))].sort();
  const numFailed = report.num_tests.failed + report.num_tests.error;
  const ending = numFailed
    ? `${number(numFailed)} of ${plural(sum(tests.map(([, total]) => total)), "test")} failed`
    : report.exit_code && tests.length && "The run did not pass";
  const warnings = [...report.warnings, ...tabs.flatMap((tab) => tab.warnings ?? [])];
  return html(
    "header", {},
    html("p", { class: "soft" }, joined("qomino report", report.project)),
    html("h1", {}, joined(ending, ...tabs.map((tab) => tab.headline)) || "No checks were made"),
    html("p", { class: "soft" }, joined(
      `Tests: ${tests.map(([status, total]) => `${number(total)} ${status}`).join(", ") || "none ran"}`,
      backends.length > 6 ? plural(backends.length, "backend") : backends.join(", "),
      shots && plural(shots, "shot"),
      duration(report.duration_seconds),
    )),
    warnings.map((warning) => html("p", { class: "warning" }, warning)),
  );
}

function footer() {
  const text = joined(
    report.started_at.replace("T", " ").replace("+00:00", " UTC"),
    ...Object.entries(report.versions).map(([name, version]) => `${name} ${version}`),
    ...Object.entries(report.settings).map(([name, value]) => `${name}=${value}`),
  );
  return html("footer", { class: "soft small" }, text);
}

function show(tab, isSearching = false) {
  for (const other of tabs) other.button.setAttribute("aria-pressed", other === tab);
  tab.shown ??= html("div", {}, tab.view?.(), tab.list && listView(tab.list));
  if (!tab.shown.isConnected) stage.replaceChildren(tab.shown); // To put it in again would drop the focus.
  tab.list?.resume(isSearching);
}

function goTo(tab, { isSearching } = {}) {
  show(tab, isSearching);
  location.hash = tab.name;
}

const showAddressed = () => show(tabs.find((tab) => `#${tab.name}` === location.hash) ?? firstTab);

for (const tab of tabs) {
  const label = tab.tally ? `${tab.title} (${tab.tally})` : tab.title;
  tab.button = html("button", { id: `show-${tab.name}`, click: () => goTo(tab) }, label);
}
showAddressed();
addEventListener("hashchange", showAddressed);
const nav = html("nav", {}, tabs.map((tab) => tab.button));
document.getElementById("page").replaceChildren(header(), nav, stage, footer());
