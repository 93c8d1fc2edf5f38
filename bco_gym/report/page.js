function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
  const value = (row) => row.cells[heading.cellIndex].dataset.value;
  const compare = (a, b) => {
    if (heading.textContent === "agent") return direction * a.localeCompare(b);
    return isNaN(a) - isNaN(b) || direction * (a - b); // undefined figures stay last
  };
  body.append(...[...body.rows].sort((a, b) => compare(value(a), value(b))));
}

function follow(row) {
  const again = row.classList.contains("followed");
  for (const element of document.querySelectorAll(".followed")) element.classList.remove("followed");
  const badge = document.querySelector("aside");
  badge.hidden = again;
  if (again) return;
  badge.textContent = `Following ${row.querySelector(".name").textContent}`;
  const agent = row.dataset.agent;
  for (const element of row.closest("section").querySelectorAll(`[data-agent="${agent}"], [id^="agent-${agent}-"]`)) {
    element.classList.add("followed");
    if (element.matches("g:has(> path)")) element.parentNode.append(element); // draw its line on top
  }
}

function activate(selector, action) {
  for (const element of document.querySelectorAll(selector)) {
    element.tabIndex = 0;
    element.addEventListener("click", () => action(element));
    element.addEventListener("keydown", (event) => event.key === "Enter" && action(element));
  }
}

activate("th", sortBy);
activate("tr[data-agent]", follow);
