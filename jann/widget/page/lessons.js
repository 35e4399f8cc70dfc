// The list of examples, and learning them all.

// A picture of a string of shades from 0 to 9, with one path for each shade.
function thumbnail(digits, columns, largest) {
  const rows = Math.ceil(digits.length / columns);
  const cell = Math.min(largest, 44 / Math.max(rows, columns));
  const paths = new Map();
  const side = cell > 5 ? 0.88 : 1.05;
  [...digits].forEach((digit, index) => {
    const square = `M${index % columns} ${Math.floor(index / columns)}h${side}v${side}h-${side}z`;
    paths.set(digit, (paths.get(digit) ?? "") + square);
  });
  const fill = (digit) => `fill: color-mix(in srgb, currentColor ${(90 * digit) / 9}%, var(--line))`;
  const shapes = [...paths].map(([digit, d]) => svg("path", { d, style: fill(digit) }));
  return svg("svg", { viewBox: `0 0 ${columns} ${rows}`, width: columns * cell, height: rows * cell }, ...shapes);
}

function examplesPanel(send) {
  const summary = muted();
  const list = html("div", { class: "jann-examples" });
  const empty = muted("Set the input and the wanted output, then press Add example. Or load a set.");
  const small = { class: "jann-button jann-small" };
  const task = (name, label) => button(label, () => send("load_task", { name }), small);
  const tasks = row(muted("Load"), task("and", "AND"), task("xor", "XOR"), task("letters", "Letters"));
  const element = html("div", { class: "jann-half" }, heading(row("Examples", summary), tasks), empty, list);

  const create = (index) =>
    html(
      "div",
      { class: "jann-example" },
      button("", () => send("show_example", { index })),
      button("\u00d7", () => send("remove_example", { index }), {
        class: "jann-remove",
        "aria-label": `Remove example ${index}`,
      }),
    );

  function draw({ examples, settings }) {
    summary.textContent = examples.summary;
    empty.hidden = examples.count > 0;
    sync(list, examples.shown, create, ({ firstChild: card }, { input, wanted, right, current }, index) => {
      const verdict = right === null ? "" : right ? "right" : "wrong";
      const picture = `${input} ${wanted} ${settings.columns}`;
      set(card, { "aria-label": `Example ${index} ${verdict}`, "aria-current": current, "data-verdict": verdict });
      if (card.picture === picture) return;
      card.picture = picture;
      card.replaceChildren(thumbnail(input, settings.columns, 18), thumbnail(wanted, Math.min(wanted.length, 10), 9));
    });
  }

  return { element, draw };
}

function learningPanel(send) {
  const [left, right, top, bottom] = [34, 394, 22, 96];
  const methods = ["Rule", "Gradient", "Evolution"].map((label) =>
    button(label, () => send("learn_all", { method: label.toLowerCase() })),
  );
  const stop = button("Stop", () => send("stop"));
  const text = (x, y, anchor, content = "") => svg("text", { x, y, style: `text-anchor: ${anchor}` }, content);
  const [title, highest, end] = [text(left, 8, "start"), text(left - 5, top, "end"), text(right, bottom + 11, "end")];
  const [area, line] = [svg("polygon", { class: "jann-area" }), svg("polyline", { class: "jann-line" })];
  const axes = svg("path", { class: "jann-axes", d: `M${left} ${top}H${right}M${left} ${bottom}H${right}` });
  const parts = [axes, area, line, title, highest, end, text(left - 5, bottom, "end", "0")];
  const chart = svg("svg", { class: "jann-curve", viewBox: "0 0 400 114", role: "img" }, ...parts);
  const element = html("div", { class: "jann-half" }, heading("Learn all by", row(...methods, stop)), chart);

  function draw({ curve, running, examples, settings }) {
    methods.forEach((method, index) => enable(method, examples.count > 0 && (index > 0 || settings.signals)));
    enable(stop, running);
    const points = (curve?.points ?? []).map(([x, y]) => [left + x * (right - left), bottom - y * (bottom - top)]);
    set(line, { points: points.join(" ") });
    set(area, { points: curve ? [[left, bottom], ...points, [points.at(-1)[0], bottom]].join(" ") : "" });
    title.textContent = curve?.title ?? "The learning curve appears here";
    [highest.textContent, end.textContent] = [curve?.top ?? "", curve?.end ?? ""];
    set(chart, { "aria-label": title.textContent });
  }

  return { element, draw };
}
