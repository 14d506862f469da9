// The counts of a check, as bars.

function countsChart({ counts, undone, num_counted: total, num_bitstrings: numSeen }) {
  const largest = Math.max(...counts.map(({ count }) => count));
  const cells = counts.map(({ bits, count, expected }) => {
    const kind = expected ? "expected" : "";
    return [
      html("code", { class: kind }, bits),
      html("div", { class: `track ${kind}` }, html("span", { style: `width: ${(100 * count) / largest}%` })),
      html("span", { class: "small" }, `${((100 * count) / total).toFixed(1)}%`),
      html("span", { class: "soft small" }, number(count)),
      html("span", { class: `mark small ${kind}` }, kind),
    ];
  });
  const numHidden = numSeen - counts.filter(({ count }) => count).length;
  const hidden = total - sum(counts.map(({ count }) => count));
  return [
    html("div", { class: "counts" }, cells),
    caption(numHidden && `${plural(hidden, "shot")} gave ${plural(numHidden, "other bitstring")}.`),
    caption(undone && "These are not the circuit's own outcomes. The check undid the expected state before it "
      + "measured, so that a right circuit gives just one bitstring."),
  ];
}

addSection({
  order: 30, isHalf: true,
  title: ({ details }) => (details.undone ? "Counts, after the expected state was undone" : "Counts"),
  view: (_, details) => details.counts.length && countsChart(details),
});
