// Puts the panels together. Controls send an action to Python, and Python answers with the next view.

const POLL_MILLISECONDS = 50;
const NUDGES = { "+": 1, "=": 1, "-": -1 };

// A notebook gives no `download`: there, the network is at hand in Python.
function render({ model, el, download }) {
  const send = (action, details = {}) => model.send({ action, ...details });
  const makers = [signalPanel, diagram, inspectorPanel, examplesPanel, learningPanel];
  const panels = [designPanel(send, download), ...makers.map((maker) => maker(send))];
  const [design, signals, picture, inspector, examples, learning] = panels.map((panel) => panel.element);
  const status = html("div", { class: "jann-status", role: "status" });
  let timer;

  // A notebook would take these keys for its own shortcuts.
  function onkeydown(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    event.stopPropagation();
    if (event.target.type === "number" || !NUDGES[event.key]) return;
    event.preventDefault();
    send("nudge", { sign: NUDGES[event.key] });
  }

  el.append(
    html(
      "div",
      { class: "jann", "data-lm-suppress-shortcuts": true, onkeydown },
      design,
      html("div", { class: "jann-stage" }, signals, picture, inspector),
      status,
      html("div", { class: "jann-lessons" }, examples, learning),
    ),
  );

  function draw() {
    const view = model.get("view");
    for (const panel of panels) panel.draw(view);
    if (status.textContent !== view.message) status.textContent = view.message;
    clearTimeout(timer);
    if (view.running) timer = setTimeout(() => send("poll"), POLL_MILLISECONDS);
  }

  model.on("change:view", draw);
  draw();
  return () => clearTimeout(timer);
}

export default { render };
