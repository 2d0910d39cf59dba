const rows = [...document.querySelectorAll("[data-row]")];
const texts = rows.map((row) => `${row.dataset.row} ${row.textContent}`.toLowerCase());

document.querySelector("#search").addEventListener("input", ({ target }) => {
  const words = target.value.toLowerCase().split(/\s+/).filter(Boolean);
  rows.forEach((row, n) => (row.hidden = !words.every((word) => texts[n].includes(word))));
  for (const section of document.querySelectorAll("section")) {
    section.hidden = !section.querySelector("[data-row]:not([hidden])");
  }
  for (const batch of document.querySelectorAll(".batch")) {
    batch.hidden = !batch.querySelector("[data-row]:not([hidden])");
    batch.open = words.length > 0;
  }
  const shown = rows.filter((row) => !row.hidden).length;
  document.querySelector("#matches").value = words.length ? `${shown} of ${rows.length}` : "";
});
