"use strict";

const EXAMPLES_PER_PAGE = 5;

function makeSortable(table) {
  const headers = [...table.tHead.rows[0].cells];
  const rows = [...table.tBodies[0].rows];
  const collator = new Intl.Collator("en", { numeric: true });
  headers.forEach((header, column) => {
    const numeric = header.classList.contains("number");
    const getKey = (row) => (numeric ? row.cells[column].dataset.value : row.cells[column].textContent);
    const compare = numeric ? (a, b) => a - b : collator.compare;
    header.addEventListener("click", () => {
      const sign = header.ariaSort === "ascending" ? -1 : 1;
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      // Undefined values sort last in both directions.
      const sorted = rows.filter(getKey).sort((a, b) => sign * compare(getKey(a), getKey(b)));
      table.tBodies[0].append(...sorted, ...rows.filter((row) => !getKey(row)));
    });
  });
}

function makeBrowsable(section) {
  const examples = [...section.querySelectorAll(".example")];
  const getText = (example) => [...example.querySelectorAll("dd")].map((line) => line.textContent).join("\n");
  const texts = examples.map((example) => getText(example).toLowerCase());
  const [rule, search, status] = ["select", "input", "output"].map((tag) => section.querySelector(tag));
  const [previous, next] = section.querySelectorAll(".pager button");
  let first = 0;

  function showPage(from) {
    first = from;
    const query = search.value.trim().toLowerCase();
    const matches = examples.filter(
      (example, index) => (!rule.value || example.dataset.rule === rule.value) && texts[index].includes(query),
    );
    const page = matches.slice(first, first + EXAMPLES_PER_PAGE);
    examples.forEach((example) => (example.hidden = !page.includes(example)));
    status.value = page.length ? `${first + 1}–${first + page.length} of ${matches.length}` : "No examples";
    previous.disabled = first === 0;
    next.disabled = first + page.length >= matches.length;
  }

  rule.addEventListener("change", () => showPage(0));
  search.addEventListener("input", () => showPage(0));
  previous.addEventListener("click", () => showPage(first - EXAMPLES_PER_PAGE));
  next.addEventListener("click", () => showPage(first + EXAMPLES_PER_PAGE));
  showPage(0);
}

document.querySelectorAll("table").forEach(makeSortable);
document.querySelectorAll(".examples").forEach(makeBrowsable);
