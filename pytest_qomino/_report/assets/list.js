// A searchable list that holds a page of rows at a time. All lists share the words that are searched for.

const PAGE_SIZE = 100;
let query = "";

const folded = (text) => text.normalize("NFKC").toLowerCase();

// Returns those of a list's items that hold every word of the query.
function matchesIn(list) {
  list.texts ??= list.items.map((item) => folded(list.textOf(item)));
  const words = folded(query).split(/\s+/);
  return list.items.filter((_, index) => words.every((word) => list.texts[index].includes(word)));
}

// items, noun            What is listed, and the word for one of them.
// textOf(item)           What the search reads.
// rowOf(item, position)  Its row.
// kinds, kindsOf(item)   Optional: the meaning of each kind, which gets a tile to filter by; and an item's kinds.
function listView(list) {
  const { items, noun, kinds = {}, kindsOf, rowOf } = list;
  const totals = Object.fromEntries(Object.keys(kinds).map((kind) => [kind, 0]));
  if (kindsOf) for (const kind of items.flatMap(kindsOf)) totals[kind] += 1;
  let chosen = null;
  let matches = [];
  let numShown = 0;

  const rows = html("div", { class: "rows" });
  const status = html("span", { class: "soft status", role: "status" });
  const hidden = html("div", { class: "hidden-matches", role: "status" });
  const more = html("button", { class: "plain more", click: () => focusOn(showMore()[0]) }, "Show more");
  const hint = `Search ${noun}s`;
  const search = html("input", { type: "search", placeholder: hint, "aria-label": hint, input: typed });
  const tiles = Object.entries(kinds).map(([kind, meaning]) => {
    const tile = html(
      "button", { class: `tile ${kind}`, "data-kind": kind, click: () => choose(chosen === kind ? null : kind) },
      html("span", {}, html("b", {}, number(totals[kind])), kind.replace("-", " ")),
      html("span", { class: "soft small" }, meaning),
    );
    tile.disabled = !totals[kind];
    return tile;
  });
  const strip = Object.entries(totals).map(
    ([kind, total]) => total && html("span", { class: kind, style: `flex: ${total}` }),
  );

  function typed() {
    query = search.value;
    refresh();
  }

  function choose(kind) {
    chosen = kind;
    refresh();
  }

  function refresh() {
    const found = matchesIn(list);
    matches = found.filter((item) => !chosen || kindsOf(item).includes(chosen));
    for (const tile of tiles) tile.setAttribute("aria-pressed", tile.dataset.kind === chosen);
    hidden.replaceChildren(...(query.trim() ? waysToMore(found.length - matches.length) : []));
    const none = query.trim() ? `No ${noun} here matches the search.` : `No ${noun}s.`;
    rows.replaceChildren(...(matches.length ? [] : [html("p", { class: "empty" }, none)]));
    numShown = 0;
    showMore();
  }

  function waysToMore(numFiltered) {
    const words = (count) => `${number(count)} ${count === 1 ? "match" : "matches"}`;
    const way = (text, click) => html("button", { class: "plain", click }, text);
    const unfilter = () => {
      choose(null);
      search.focus();
    };
    const elsewhere = inOrder(TABS).filter((tab) => tab.list && tab.list !== list).map((tab) => {
      const count = matchesIn(tab.list).length;
      return count && way(`${words(count)} in ${tab.title}`, () => goTo(tab, { isSearching: true }));
    });
    const filtered = numFiltered && way(`The filter “${chosen}” hides ${words(numFiltered)}: show all`, unfilter);
    return [filtered, ...elsewhere].filter(Boolean);
  }

  function showMore() {
    const added = matches.slice(numShown, numShown + PAGE_SIZE).map((item, index) => rowOf(item, numShown + index));
    rows.append(...added);
    numShown += added.length;
    more.hidden = numShown === matches.length;
    status.textContent = (more.hidden ? "" : `${number(numShown)} of `) + plural(matches.length, noun);
    return added;
  }

  // Takes up what was typed in another tab. A reader who came for its matches must see them all.
  list.resume = (isSearching) => {
    if (search.value !== query || isSearching) {
      search.value = query;
      choose(isSearching ? null : chosen);
    }
    if (isSearching) search.focus();
  };

  search.value = query;
  refresh();
  return [
    tiles.length && [html("div", { class: "tiles" }, tiles), html("div", { class: "strip" }, strip)],
    html("div", { class: "tools" }, search, status), hidden, rows, more,
  ];
}

// The button has moved a page down, or gone, so the keyboard carries on from the first new row.
function focusOn(row) {
  const target = row.querySelector("summary") ?? row;
  if (target === row) row.tabIndex = -1;
  target.focus();
}
