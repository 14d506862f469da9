// The drawing of the circuit of a check.

function circuitView({ drawing, gates, num_qubits: numQubits, num_instructions: size, num_drawn: numDrawn }) {
  const tally = gates.map(({ name, count }) => `${number(count)} ${name}`).join(", ");
  return [
    drawing && html("pre", { class: "box drawing", tabindex: 0 }, drawing),
    caption(joined(
      plural(numQubits, "qubit"),
      plural(size, "instruction") + (tally && `: ${tally}`),
      numDrawn < size && (drawing ? `the first ${number(numDrawn)} are drawn` : "it cannot be drawn here"),
    )),
  ];
}

addSection({ order: 50, title: "Circuit", view: (_, { circuit }) => circuit && circuitView(circuit) });
