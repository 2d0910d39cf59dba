const $ = (selector) => document.querySelector(selector);
const [view, world, aside] = [$("#view"), $("#world"), $("aside")];
const nodes = [...document.querySelectorAll(".node")];
const links = [...document.querySelectorAll(".link")];
const READABLE = 0.55;
const MOST_LISTED = 50;
let [x, y, scale] = [0, 0, 1];

function draw() {
  world.style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
  world.style.setProperty("--scale", scale);
  world.classList.toggle("far", scale < READABLE);
}

function centre(left, top, wanted, room = view.clientWidth) {
  scale = wanted;
  [x, y] = [room / 2 - left * scale, view.clientHeight / 2 - top * scale];
  draw();
}

function fit() {
  const [width, height] = [world.offsetWidth, world.offsetHeight];
  const wanted = Math.min(1.1, (view.clientWidth - 32) / width, (view.clientHeight - 32) / height);
  centre(width / 2, height / 2, wanted);
}

function zoom(factor, left = view.clientWidth / 2, top = view.clientHeight / 2) {
  const next = Math.min(2.5, Math.max(0.02, scale * factor));
  [x, y] = [left - ((left - x) * next) / scale, top - ((top - y) * next) / scale];
  scale = next;
  draw();
}

// Stored text only ever goes in as textContent.
function paragraph(text, className = "") {
  return Object.assign(document.createElement("p"), { textContent: text, className });
}

const captionOf = (node) => `${node.firstChild.textContent} · ${node.id}`;
const textOf = (node) => node.lastChild.textContent;

function list(head, entries) {
  const buttons = entries.slice(0, MOST_LISTED).map(([caption, node]) => {
    const button = document.createElement("button");
    button.append(paragraph(caption, "faint"), paragraph(textOf(node)));
    button.addEventListener("click", () => choose(node, true));
    return button;
  });
  const rest = entries.length - buttons.length;
  aside.replaceChildren(...head, ...buttons, paragraph(rest ? `And ${rest} more.` : "", "faint"));
  aside.hidden = false;
  aside.scrollTop = 0;
}

function choose(node, move) {
  for (const old of document.querySelectorAll(".chosen")) old.classList.remove("chosen");
  aside.hidden = true;
  if (!node) return;
  const own = links.filter(({ dataset }) => [dataset.source, dataset.target].includes(node.id));
  for (const part of [node, ...own.slice(0, MOST_LISTED)]) part.classList.add("chosen");
  const entries = own.map(({ dataset: { source, target, words } }) =>
    source === node.id
      ? [`${words} ${target}`, document.getElementById(target)]
      : [`${source} ${words} this`, document.getElementById(source)],
  );
  list([paragraph(captionOf(node), "faint"), paragraph(textOf(node))], entries);
  if (move || scale < READABLE) {
    const room = view.clientWidth - Math.min(aside.offsetWidth, view.clientWidth / 3);
    centre(node.offsetLeft + node.offsetWidth / 2, node.offsetTop + node.offsetHeight / 2, 1, room);
  }
}

$("#search").addEventListener("input", ({ target }) => {
  const words = target.value.toLowerCase().split(/\s+/).filter(Boolean);
  const cards = nodes.filter((node) => node.matches(".card"));
  const found = cards.filter((card) => {
    const text = `${captionOf(card)} ${textOf(card)}`.toLowerCase();
    return !card.classList.toggle("dim", !words.every((word) => text.includes(word)));
  });
  choose(null);
  $("#matches").value = words.length ? `${found.length} of ${cards.length}` : "";
  if (words.length && found.length) {
    list([paragraph("Matches")], found.map((card) => [captionOf(card), card]));
  }
});

let dragged = 0;
view.addEventListener("pointerdown", () => (dragged = 0));
view.addEventListener("pointermove", (event) => {
  if (event.buttons !== 1 || event.target.closest("aside, nav")) return;
  dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
  [x, y] = [x + event.movementX, y + event.movementY];
  draw();
});
view.addEventListener("click", (event) => {
  // The path, since a click in the side panel replaces the element that it came from.
  const onControls = event.composedPath().some((part) => part === aside || part === $("nav"));
  const byKeyboard = event.detail === 0;
  if (!onControls && (byKeyboard || dragged < 5)) choose(event.target.closest(".node"), byKeyboard);
});
view.addEventListener("wheel", (event) => {
  if (event.target.closest("aside")) return;
  event.preventDefault();
  const { left, top } = view.getBoundingClientRect();
  zoom(Math.exp(-event.deltaY / 400), event.clientX - left, event.clientY - top);
});
world.addEventListener("pointerover", ({ target }) => {
  const node = target.closest(".node");
  if (node) node.title = textOf(node);
});
document.addEventListener("keydown", ({ key }) => key === "Escape" && choose(null));
$("#in").addEventListener("click", () => zoom(1.5));
$("#out").addEventListener("click", () => zoom(1 / 1.5));
$("#fit").addEventListener("click", fit);
fit();
