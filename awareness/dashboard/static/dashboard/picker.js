// A picker finds choices as one types. The arrow keys walk them, so Tab goes straight on.

import { pick } from "./fields.js";

const close = (picker) => picker.querySelector(".options").replaceChildren();

function choose(option) {
  const picker = option.closest(".picker");
  const search = picker.querySelector("[type=search]");
  pick(picker, option.value, option.textContent).dispatchEvent(new Event("input", { bubbles: true }));
  search.value = "";
  search.focus();
  close(picker);
}

document.addEventListener("click", ({ target }) => {
  if (target.matches(".picker .options button")) choose(target);
  else if (!target.closest(".picker")) document.querySelectorAll(".picker").forEach(close);
});

// Those of the last search must not be picked for this one.
document.addEventListener("input", ({ target }) => {
  if (target.matches(".picker [type=search]")) close(target.closest(".picker"));
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  // These keys also choose among the words of an input method.
  if (event.isComposing) return;
  if (!target.matches(".picker [type=search], .picker .options button")) return;
  const picker = target.closest(".picker");
  const [search, ...options] = picker.querySelectorAll("[type=search], .options button");
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  const stops = [search, ...options];
  if (key === "Enter" && (event.ctrlKey || event.metaKey)) picker.form.requestSubmit();
  else if (key === "Enter" && target === search) options[0] && choose(options[0]);
  else if (key === "Escape" && options.length) search.focus(), close(picker);
  else if (step && !options.length) htmx.trigger(search, "browse");
  else if (step) stops[stops.indexOf(target) + step]?.focus();
  else return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });
