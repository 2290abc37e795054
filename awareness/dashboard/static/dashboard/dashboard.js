// What every page does. Nothing here writes stored text into the page.

import "./picker.js";
import { setCookie } from "./cookies.js";
import { refreshPage } from "./requests.js";

// The server writes times in this zone. A page that it wrote before it knew is asked for again.
function tellZone() {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  setCookie("zone", zone, 365);
  if (![zone, ""].includes(document.body.dataset.zone)) refreshPage();
}

function switchTheme() {
  const root = document.documentElement;
  const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme || usual) === "dark" ? "light" : "dark";
  setCookie("theme", root.dataset.theme, 365);
}

async function copy(button) {
  const text = button.parentElement.querySelector("pre");
  getSelection().selectAllChildren(text);
  // Without TLS there is no clipboard, and the selection is left for the person to copy.
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(text.textContent);
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.matches(".theme")) switchTheme();
  if (button?.matches(".copy > button")) copy(button);
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("form.filters select")) target.form.requestSubmit();
});

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("input, textarea, select");
  const submits = event.key === "Enter" && (event.ctrlKey || event.metaKey);
  if (submits && typing) event.target.form?.requestSubmit();
  if (event.key === "Escape") document.querySelector(".menu[open]")?.removeAttribute("open");
  if (event.key === "/" && !typing) {
    event.preventDefault();
    const field = document.querySelector("input[type=search]:not(.picker *)");
    field ? field.focus() : document.querySelector(".side a[href$='/search']")?.click();
  }
});

for (const link of document.querySelectorAll("nav [aria-current]")) {
  link.parentElement.scrollLeft = link.offsetLeft - link.parentElement.clientWidth / 2;
}
for (const box of document.querySelectorAll(".centred")) {
  box.scrollLeft = (box.scrollWidth - box.clientWidth) / 2;
}
const { address } = document.body.dataset;
if (address) history.replaceState(null, "", address + location.search + location.hash);
tellZone();
