// More rows than this would make each key press slow, and nobody reads them.
const MOST_SHOWN = 200;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const search = document.querySelector("#search");
const groups = all(".group").map((element) => {
  const names = [element.closest(".source").firstElementChild.firstChild, element.querySelector(".topic")];
  const above = names.map((name) => name?.textContent ?? "").join(" ");
  const rows = all(".node", element).map((row) => {
    // Not its links: they quote other records, which would then match twice.
    const text = `${above} ${row.id} ${row.firstElementChild.textContent} ${row.dataset.guards ?? ""}`;
    return { row, text: text.toLowerCase() };
  });
  return { element, rows, wasOpen: element.open };
});
let searching = false;

function find() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const wasSearching = searching;
  searching = words.length > 0;
  let matches = 0;
  for (const group of groups) {
    if (!wasSearching) group.wasOpen = group.element.open;
    for (const { row, text } of group.rows) {
      row.hidden = searching && !(words.every((word) => text.includes(word)) && ++matches <= MOST_SHOWN);
    }
    group.element.hidden = group.rows.every(({ row }) => row.hidden);
    group.element.open = searching ? !group.element.hidden : group.wasOpen;
  }
  for (const source of all(".source")) source.hidden = !source.querySelector(".group:not([hidden])");
  for (const overview of all("#overview")) overview.hidden = searching;
  document.querySelector("#none").hidden = !searching || matches > 0;
  const cut = matches > MOST_SHOWN ? `first ${MOST_SHOWN} of ` : "";
  document.querySelector("#matches").value = searching ? `${cut}${matches.toLocaleString("en")} found` : "";
}

function reveal(id) {
  const row = document.getElementById(id);
  if (!row?.matches(".node")) return;
  if (searching) {
    search.value = "";
    find();
  }
  row.open = row.closest(".group").open = true;
  row.scrollIntoView();
  row.firstElementChild.focus({ preventScroll: true });
}

search.addEventListener("input", find);
addEventListener("hashchange", () => reveal(location.hash.slice(1)));
addEventListener("click", (event) => {
  // The address does not change when a link is followed twice.
  if (location.hash && event.target.closest("a")?.hash === location.hash) {
    setTimeout(reveal, 0, location.hash.slice(1));
  }
});
addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.focus();
  } else if (event.key === "Escape" && searching) {
    search.value = "";
    find();
  }
});
reveal(location.hash.slice(1));
