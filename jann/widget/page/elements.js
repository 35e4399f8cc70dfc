// Small makers of elements. Text is only ever set as text, never as markup.

function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value === null) element.removeAttribute(name);
    else if (element.getAttribute(name) !== String(value)) element.setAttribute(name, value);
  }
  return element;
}

function make(element, attributes, children) {
  set(element, attributes).append(...children);
  return element;
}

const html = (tag, attributes = {}, ...children) => make(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  make(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const row = (...children) => html("div", { class: "jann-row" }, ...children);
const heading = (...children) => html("div", { class: "jann-heading" }, ...children);
const muted = (text = "") => html("span", { class: "jann-muted" }, text);

// A button that is unavailable stays focusable, so that the keyboard never loses its place.
function button(label, press, attributes = {}) {
  const element = html("button", { type: "button", class: "jann-button", ...attributes }, label);
  element.addEventListener("click", () => element.getAttribute("aria-disabled") !== "true" && press());
  return element;
}

const enable = (element, on) => set(element, { "aria-disabled": !on });

// Update children in place, which keeps the focus where it is.
function sync(parent, items, create, update) {
  while (parent.children.length > items.length) parent.lastChild.remove();
  while (parent.children.length < items.length) parent.append(create(parent.children.length));
  items.forEach((item, index) => update(parent.children[index], item, index));
}

function numberField(label, change, attributes = {}) {
  const field = html("input", { type: "number", "aria-label": label, ...attributes });
  field.addEventListener("input", () => (field.typing = true));
  field.addEventListener("change", () => {
    field.typing = false;
    if (field.value === "") field.value = field.shown;
    else change(field.valueAsNumber);
  });
  field.addEventListener("blur", () => (field.typing = false));
  return field;
}

function showNumber(field, value) {
  field.shown = value;
  if (!field.typing) field.value = value;
}

const signColour = (weight) => (weight < 0 ? "var(--negative)" : "var(--positive)");
const mix = (colour, share) => `color-mix(in srgb, ${colour} ${Math.round(100 * share)}%, var(--paper))`;

// A grid of boxes that is one stop for Tab; the arrow keys move inside it.
function boxGrid(label, press) {
  const element = html("div", { class: "jann-boxes", role: "group", "aria-label": label });
  let columns = 1;
  let current = 0;
  const create = (index) =>
    button("", () => press(index), { class: "jann-box", onfocus: () => rove(index) });

  function rove(index) {
    if (element.children[current]) element.children[current].tabIndex = -1;
    current = index;
    element.children[current].tabIndex = 0;
  }

  element.addEventListener("keydown", (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
    if (!move) return;
    event.preventDefault();
    element.children[current + move]?.focus();
  });

  function draw(items, across, largest, describe) {
    columns = across;
    if (current >= items.length) current = 0;
    const size = Math.min(largest, Math.max(170 / Math.ceil(items.length / columns), 6));
    const gap = columns > 12 ? 0 : 3;
    element.style.cssText = `grid-template-columns: repeat(${columns}, minmax(0, ${size}px)); gap: ${gap}px`;
    element.classList.toggle("jann-fine", gap === 0);
    sync(element, items, create, (box, item, index) =>
      set(box, { tabindex: index === current ? 0 : -1, ...describe(item, index) }),
    );
  }

  return { element, draw };
}

const switchLook = (name) => (shade, index) => ({
  "aria-label": `${name} ${index}`,
  "aria-pressed": shade > 0.5,
  style: `background: ${mix("var(--on)", shade)}`,
});
