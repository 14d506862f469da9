// The frame of the page: a headline, warnings, the tabs and a footer.

const tabs = inOrder(TABS);
const firstTab = tabs.reduce((best, tab) => ((tab.urgency ?? 0) > (best.urgency ?? 0) ? tab : best));
const stage = html("div", { id: "view" });

// The headline, the totals and the warnings are those that the page shows without scripts.
function header() {
  const shots = sum(report.checks.map((check) => check.shots));
  const backends = [...new Set(report.checks.map((check) => check.backend))].sort();
  return html(
    "header", {},
    html("p", { class: "soft" }, joined("qomino report", report.project)),
    document.querySelector("h1"),
    html("p", { class: "soft totals" }, joined(
      document.querySelector(".totals").textContent,
      backends.length > 6 ? plural(backends.length, "backend") : backends.join(", "),
      shots && plural(shots, "shot"),
      duration(report.duration_seconds),
    )),
    [...document.querySelectorAll(".warning")],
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
