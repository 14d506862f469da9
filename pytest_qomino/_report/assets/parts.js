// The run, and how a file in views/ joins the page. Each such file has a scope of its own.

const report = JSON.parse(document.getElementById("data").textContent);
const TABS = [];
const SECTIONS = [];

// A test's id, with its parameters as they were typed.
const nameOf = (test) => report.typed_names[test] ?? test;
const titleOf = ({ test, subtest }) => [nameOf(test), subtest].filter(Boolean).join(" ");

// name      Its address, as in report.html#name.
// order     Its place among the tabs.
// title     The words on the tab. `tally`, if given, follows in brackets.
// view()    Optional: its elements. They are built when it is first shown.
// list      Optional: a searchable list below them. See list.js.
// urgency   Optional: the page opens on the tab with the highest. 2 is for failures, and 1 for passed checks.
const addTab = (tab) => TABS.push(tab);

// A part of an open check that did not pass.
// order                 Its place among the sections.
// title                 Its heading, or a function of the check that gives it.
// view(check, details)  Its elements, or a false value to leave it out.
// isHalf                Optional: it may share its line with a neighbour.
const addSection = (part) => SECTIONS.push(part);

const inOrder = (parts) => [...parts].sort((one, other) => one.order - other.order);
