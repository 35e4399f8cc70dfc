// The panels around the diagram. Each gives its element, and a function that draws a view on it.

function designPanel(send, download) {
  const names = { rows: "Rows", columns: "Columns", depth: "Hidden layers", width: "Width", outputs: "Outputs" };
  const fields = Object.entries(names).map(([name, label]) => {
    const field = numberField(label, (value) => send("rebuild", { [name]: value }), { min: name === "depth" ? 0 : 1 });
    return { name, field, element: html("label", { class: "jann-setting" }, muted(label), field) };
  });
  const signals = Object.entries({ bipolar: "\u22121 / +1", binary: "0 / 1" }).map(([name, label]) => {
    const choose = () => element.getAttribute("aria-pressed") === "false" && send("rebuild", { signals: name });
    const element = button(label, choose, { "aria-label": `${name} signals` });
    return { name, element };
  });
  const constrain = () => send("constrain", { nonnegative: held.checked, fixed_biases: !free.checked });
  const [held, free] = [0, 1].map(() => html("input", { type: "checkbox", onchange: constrain }));
  const limits = [html("label", {}, held, "No negative weights"), html("label", {}, free, "Free thresholds")];
  const undo = button("Undo", () => send("undo"));
  const choices = html("div", { class: "jann-joined" }, ...signals.map((signal) => signal.element));
  const element = html(
    "div",
    { class: "jann-design" },
    ...fields.map((setting) => setting.element),
    html("div", { class: "jann-setting" }, muted("Signals"), choices),
    html("div", { class: "jann-setting" }, ...limits),
    row(button("New weights", () => send("rebuild")), undo, download ? button("Save", download) : ""),
  );

  function draw({ settings, undo: canUndo }) {
    for (const { name, field } of fields) {
      showNumber(field, settings[name]);
      field.disabled = name === "width" && settings.depth === 0;
    }
    for (const { name, element } of signals) set(element, { "aria-pressed": settings.signals === name });
    [held.checked, free.checked] = [settings.nonnegative, !settings.fixed_biases];
    enable(undo, canUndo);
  }

  return { element, draw };
}

function numberFields(label, change) {
  const element = html("div", { class: "jann-fields" });
  const create = (index) => numberField(`${label} ${index}`, (value) => change({ index, value }), { step: "any" });
  return { element, draw: (values) => sync(element, values, create, showNumber) };
}

function signalPanel(send) {
  const input = boxGrid("Input", (index) => send("set_input", { index }));
  const wanted = boxGrid("Wanted output", (index) => send("set_wanted", { index }));
  const inputFields = numberFields("Value of input", (change) => send("set_input", change));
  const wantedFields = numberFields("Wanted value", (change) => send("set_wanted", change));
  const output = html("div", { class: "jann-boxes", role: "group", "aria-label": "Output" });
  const element = html(
    "div",
    { class: "jann-side" },
    heading("Input", button("Clear", () => send("clear"), { class: "jann-button jann-small" })),
    input.element,
    inputFields.element,
    heading("Output"),
    output,
    heading("Wanted output"),
    wanted.element,
    wantedFields.element,
    row(
      button("Learn", () => send("learn_one"), { class: "jann-button jann-primary" }),
      button("Add example", () => send("add_example")),
    ),
  );

  function draw(view) {
    const [first, last, numbers] = [view.layers[0], view.layers.at(-1), view.wanted.kind === "number"];
    const columns = last.size <= 5 ? last.size : Math.max(5, Math.ceil(Math.sqrt(last.size)));
    input.draw(first.shades, view.settings.columns, first.size <= 4 ? 44 : 32, switchLook("Input"));
    inputFields.draw(view.fields);
    wanted.draw(numbers ? [] : view.wanted.shades, columns, 32, switchLook("Wanted"));
    wantedFields.draw(numbers ? view.wanted.values : []);
    output.style.cssText = `grid-template-columns: repeat(${columns}, minmax(0, 32px)); gap: 3px`;
    sync(output, view.wanted.values, () => html("div", { class: "jann-box jann-readout" }), (box, _, index) => {
      const shade = last.shades?.[index] ?? 0;
      box.style.background = mix("var(--on)", shade);
      box.replaceChildren(html("span", { class: shade > 0.6 ? "jann-dark" : "" }, last.labels?.[index] ?? "?"));
    });
  }

  return { element, draw };
}

function inspectorPanel(send) {
  let at;
  const [route, node] = [muted(), html("span", { class: "jann-capital" })];
  const weight = html("output", { class: "jann-weight", "aria-label": "Selected weight" });
  const facts = html("div", { class: "jann-facts" });
  const incoming = boxGrid("Weights into the node", (source) => send("select", { layer: at[0], source, target: at[2] }));
  const step = button("", () => send("step"));
  const finish = button("Finish", () => send("finish"));
  const key = (colour, text) => html("span", {}, html("i", { style: `background: var(--${colour})` }), text);
  const element = html(
    "div",
    { class: "jann-side" },
    heading("Selected weight"),
    route,
    row(
      button("\u2212", () => send("nudge", { sign: -1 }), { "aria-label": "Decrease weight" }),
      weight,
      button("+", () => send("nudge", { sign: 1 }), { "aria-label": "Increase weight" }),
    ),
    heading(node),
    incoming.element,
    html("div", { class: "jann-key" }, key("positive", "positive"), key("negative", "negative")),
    facts,
    row(step, finish),
  );

  function draw({ selected, stepping }) {
    at = selected.at;
    route.textContent = selected.route;
    node.textContent = selected.node;
    weight.textContent = selected.weight;
    incoming.draw(selected.incoming, selected.columns, 22, (strength, index) => ({
      "aria-label": `Weight from node ${index}`,
      "aria-current": index === at[1],
      style: `background: ${mix(signColour(strength), Math.abs(strength))}`,
    }));
    sync(facts, selected.facts, () => html("div"), (line, [name, value]) =>
      line.replaceChildren(muted(name), html("b", {}, value)),
    );
    step.textContent = stepping ? "Next layer" : "Step through";
    enable(finish, stepping);
  }

  return { element, draw };
}
