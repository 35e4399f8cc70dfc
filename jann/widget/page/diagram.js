// The picture of the network: lines for weights, circles for nodes, a strip for a layer too large for circles.

const TOP = 34;
const MOVES = {
  ArrowUp: { source: -1 },
  ArrowDown: { source: 1 },
  ArrowLeft: { target: -1 },
  ArrowRight: { target: 1 },
  PageUp: { layer: -1 },
  PageDown: { layer: 1 },
};

function diagram(send) {
  const [lines, nodes, captions] = [svg("g"), svg("g"), svg("g")];
  const [hover, halo, chosen] = ["hover", "halo", "chosen"].map((name) => svg("line", { class: `jann-${name}` }));
  const ring = svg("circle", { class: "jann-ring" });
  const label =
    "Network. Up and down pick the weight's source, left and right its target, " +
    "Page Up and Page Down its layer. Plus and minus change it.";
  const frame = { tabindex: 0, role: "application", "aria-label": label };
  const element = svg("svg", { class: "jann-diagram", ...frame }, hover, lines, halo, chosen, nodes, ring, captions);
  let view;
  let [wide, tall] = [500, 350];
  new ResizeObserver(([{ contentRect: box }]) => {
    if (!box.width) return;
    [wide, tall] = [box.width, box.height - TOP - 6];
    draw(view);
  }).observe(element);

  const across = (layer) => 26 + ((wide - 52) * layer) / (view.layers.length - 1);
  const pitch = (layer) => view.layers[layer].gap * tall;
  const down = (layer, node) => TOP + tall / 2 + (node - (view.layers[layer].size - 1) / 2) * pitch(layer);
  const radius = (layer) => (view.layers[layer].circles ? Math.min(17, pitch(layer) * 0.43, (across(1) - across(0)) / 3.5) : 9);
  const ends = (layer, source, target) => ({
    x1: across(layer),
    y1: down(layer, source),
    x2: across(layer + 1),
    y2: down(layer + 1, target),
  });

  // The weight that a pointer means: the nearest line, or one of the node under it.
  function pointedAt(event) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(element.getScreenCTM().inverse());
    const place = (x - across(0)) / (across(1) - across(0));
    const [column, [layer, source, target]] = [Math.round(place), view.selected.at];
    if (view.layers[column] && Math.abs(x - across(column)) <= radius(column) + 2) {
      const node = Math.round((y - down(column, 0)) / pitch(column));
      if (node >= 0 && node < view.layers[column].size) {
        if (column === 0) return [0, node, layer === 0 ? target : 0];
        return [column - 1, layer === column - 1 ? source : 0, node];
      }
    }
    const between = Math.floor(place);
    let [nearest, least] = [null, 12];
    for (const [from, to] of view.layers[between]?.lines ?? []) {
      const { x1, y1, x2, y2 } = ends(between, from, to);
      const distance = Math.abs((y2 - y1) * (x - x1) - (x2 - x1) * (y - y1)) / Math.hypot(x2 - x1, y2 - y1);
      if (distance <= least) [nearest, least] = [[between, from, to], distance];
    }
    return nearest;
  }

  set(element, {
    onclick(event) {
      const at = pointedAt(event);
      if (at) send("select", { layer: at[0], source: at[1], target: at[2] });
    },
    onpointermove(event) {
      const at = pointedAt(event);
      element.style.cursor = at ? "pointer" : "";
      set(hover, at ? { ...ends(...at), opacity: 1 } : { opacity: 0 });
    },
    onpointerleave: () => set(hover, { opacity: 0 }),
    onkeydown(event) {
      if (!MOVES[event.key]) return;
      event.preventDefault();
      send("move", MOVES[event.key]);
    },
  });

  function drawLines(group, layer, index) {
    const crowd = Math.min(1, Math.max(0.4, 6 / Math.sqrt(layer.lines.length)));
    const [selectedLayer, , selectedTarget] = view.selected.at;
    set(group, { opacity: view.layers[index + 1]?.shades ? 1 : 0.25 });
    sync(group, layer.lines, () => svg("line"), (line, [source, target, strength]) => {
      const inspected = index === selectedLayer && target === selectedTarget;
      const width = (0.5 + 5 * Math.abs(strength)) * crowd;
      set(line, {
        ...ends(index, source, target),
        "data-weight": `${index} ${source} ${target}`,
        stroke: strength === 0 ? "gray" : signColour(strength),
        "stroke-width": width,
        "stroke-opacity": inspected ? 0.95 : 0.8 * crowd,
      });
      if (inspected && source === view.selected.at[1]) set(chosen, { "stroke-width": Math.max(width, 2) });
    });
  }

  function drawNodes(group, layer, index) {
    const [x, r] = [across(index), radius(index)];
    const create = () => svg("g", {}, svg("rect"), svg("text"));
    sync(group, Array.from({ length: layer.size }), create, (node, _, number) => {
      const [y, shade, half] = [down(index, number), layer.shades?.[number], layer.circles ? r : pitch(index) / 2];
      const kind = `jann-node${layer.circles ? "" : " jann-strip"}${layer.shades ? "" : " jann-waiting"}`;
      set(node, { class: kind, "data-node": `${index} ${number}` });
      const box = { x: x - r, y: y - half, width: 2 * r, height: 2 * half + (layer.circles ? 0 : 0.5) };
      set(node.firstChild, { ...box, rx: layer.circles ? r : 0, style: `fill: ${mix("var(--on)", shade ?? 0)}` });
      const text = layer.labels?.[number] ?? "?";
      const size = Math.min(12, (3.2 * r) / text.length);
      set(node.lastChild, { x, y, "font-size": size, fill: shade > 0.6 ? "#1d2129" : "currentColor" });
      node.lastChild.textContent = layer.circles && r >= 9 ? text : "";
    });
  }

  function drawCaption(group, layer, index) {
    const [name, note] = group.children;
    set(name, { x: across(index), y: 10, "font-size": Math.min(12, wide / view.layers.length / 5) }).textContent = layer.name;
    const room = across(1) - across(0) > 150;
    set(note, { x: across(index + 0.5), y: 25, "font-size": 10 }).textContent = room ? layer.note : "";
  }

  function draw(next) {
    view = next;
    const [layer, source, target] = view.selected.at;
    set(halo, ends(layer, source, target));
    set(chosen, { ...ends(layer, source, target), stroke: signColour(view.selected.incoming[source]) });
    set(chosen, { "stroke-width": 2 });
    set(ring, { cx: across(layer + 1), cy: down(layer + 1, target), r: radius(layer + 1) + 3 });
    sync(lines, view.layers, () => svg("g"), drawLines);
    sync(nodes, view.layers, () => svg("g"), drawNodes);
    sync(captions, view.layers, () => svg("g", { opacity: 0.7 }, svg("text"), svg("text")), drawCaption);
    set(halo, { "stroke-width": Number(chosen.getAttribute("stroke-width")) + 8 });
  }

  return { element, draw };
}
