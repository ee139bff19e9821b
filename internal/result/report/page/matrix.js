"use strict";
const all = (selector) => [...document.querySelectorAll(selector)];
const search = document.getElementById("search");
const buttons = all("#filters button");
const rows = all(".case").map((element) => ({
  element,
  tags: element.dataset.tags.split(" "),
  text: element.textContent.toLowerCase(),
}));
const pressed = (button) => button.getAttribute("aria-pressed") === "true";

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  const tags = buttons.filter(pressed).map((button) => button.dataset.tag);
  for (const row of rows) {
    const tagged = tags.length === 0 || tags.some((tag) => row.tags.includes(tag));
    row.element.hidden = !tagged || !words.every((word) => row.text.includes(word));
  }
  for (const area of all(".area")) {
    area.hidden = !area.querySelector(".case:not([hidden])");
  }
  const shown = rows.filter((row) => !row.element.hidden).length;
  document.getElementById("shown").textContent = shown + " of " + rows.length + " cases";
  document.getElementById("empty").hidden = shown > 0;
}

function reveal() {
  const target = document.querySelector(".case:target");
  if (!target) return;
  if (target.hidden) {
    search.value = "";
    buttons.forEach((button) => button.setAttribute("aria-pressed", false));
    filter();
  }
  target.open = true;
  target.scrollIntoView();
}

for (const button of buttons) {
  button.addEventListener("click", () => {
    button.setAttribute("aria-pressed", !pressed(button));
    filter();
  });
}
search.addEventListener("input", filter);
addEventListener("hashchange", reveal);
addEventListener("load", reveal);
document.getElementById("filters").hidden = false;
filter();
