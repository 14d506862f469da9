// The counts of a check, as bars.

function countsChart({ counts, expected_bits: expected, num_counted: total, num_bitstrings: numSeen }) {
  const largest = Math.max(...counts.map(({ count }) => count));
  const cells = counts.map(({ bits, count }) => {
    const kind = bits === expected ? "expected" : "";
    return [
      html("code", { class: kind }, bits),
      html("div", { class: `track ${kind}` }, html("span", { style: `width: ${(100 * count) / largest}%` })),
      html("span", { class: "small" }, `${((100 * count) / total).toFixed(1)}%`),
      html("span", { class: "soft small" }, number(count)),
    ];
  });
  const numHidden = numSeen - counts.filter(({ count }) => count).length;
  const hidden = total - sum(counts.map(({ count }) => count));
  return [
    html("div", { class: "counts" }, cells),
    caption(joined(
      expected !== null && "The expected bitstring is in blue",
      numHidden && `${plural(hidden, "shot")} gave ${number(numHidden)} other${numHidden === 1 ? "" : "s"}`,
    )),
  ];
}

addSection({ order: 30, title: "Counts", isHalf: true, view: (_, details) => details.counts.length && countsChart(details) });
