"use strict";
// Building blocks. A string among the children always becomes a text node, never markup.

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const number = (value) => value.toLocaleString("en-GB");
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const signed = (value, digits = 3) => (value > 0 ? "+" : "") + value.toFixed(digits);
const joined = (...parts) => parts.filter(Boolean).join(" · ");
const short = (value) => String(Number(value.toPrecision(3)));
const sum = (values) => values.reduce((total, value) => total + value, 0);

function duration(seconds) {
  if (seconds >= 600) return `${Math.round(seconds / 60)} min`;
  return seconds >= 1 ? `${seconds.toFixed(1)} s` : `${Math.round(seconds * 1000)} ms`;
}

function facts(pairs) {
  const known = pairs.filter(([, value]) => value);
  const entries = known.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value)));
  return html("dl", { class: "facts" }, entries);
}

const section = (title, ...children) => html("section", {}, html("h3", {}, title), children);
const caption = (text) => text && html("p", { class: "soft small" }, text);

// A row that opens. Its body is built when it is first needed.
function openingRow(head, bodyOf, { isOpen = false } = {}) {
  const fill = () => row.open && row.children.length === 1 && row.append(bodyOf());
  const row = html("details", { toggle: fill }, html("summary", { class: "row" }, head));
  row.open = isOpen;
  fill();
  return row;
}

function replayView(command) {
  const code = html("code", {}, command);
  const copy = async ({ target }) => {
    getSelection().selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(command);
      target.textContent = "Copied";
    } catch {
      target.textContent = "Selected"; // Browsers refuse the clipboard to pages served without TLS.
    }
  };
  return html("div", { class: "box replay" }, code, html("button", { class: "plain", click: copy }, "Copy"));
}
