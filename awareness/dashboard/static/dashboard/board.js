// The board's address says all that it shows, so to open a task or to filter is to change the
// address and refresh in place. Back undoes either.

import "./dragging.js";
import "./live.js";
import { changedIn, formsIn } from "./drafts.js";
import { toast, words } from "./notices.js";
import { refreshPage } from "./requests.js";

const [board, panel, filter] = ["board", "panel", "filter"].map((id) => document.getElementById(id));
const { home } = board.dataset;
const ON_THE_BOARD = new RegExp(`^${home}/(board|tasks/[^/]+(/edit)?)$`);
let shownPath = location.pathname;
let afterRefresh = null;
// The id of what gets the focus back when the panel closes.
let inHand = null;
let typing = null;

function show() {
  if (location.pathname !== shownPath) changePanel();
  shownPath = location.pathname;
  refreshPage();
}

function changePanel() {
  if (formsIn(panel).some((form) => Object.keys(changedIn(form)).length)) toast(words("draft-kept"));
  const closes = location.pathname === `${home}/board`;
  panel.replaceChildren(...(closes ? [] : [words("opening")]));
  if (closes) document.getElementById(inHand)?.focus();
  afterRefresh = closes ? null : () => (panel.querySelector("[autofocus]") ?? panel).focus();
}

function go(address, { replace = false } = {}) {
  history[replace || address.href === location.href ? "replaceState" : "pushState"](null, "", address);
  show();
}

function applyFilter() {
  clearTimeout(typing);
  const address = new URL(location.href);
  const replace = address.searchParams.has("q");
  address.search = new URLSearchParams([...new FormData(filter)].filter(([, value]) => value));
  address.hash = "";
  // Until the next refresh takes this away, the tasks are not those that were asked for.
  board.dataset.outdated = "";
  go(address, { replace });
}

function countDown() {
  for (const lease of document.querySelectorAll("[data-lease]")) {
    // Measured from the server's own figure, since this machine's clock may be wrong.
    if (!lease.textContent) lease.endsAt = performance.now() + 1000 * lease.dataset.lease;
    const seconds = Math.max(0, Math.round((lease.endsAt - performance.now()) / 1000));
    const minutes = Math.floor(seconds / 60);
    lease.textContent =
      minutes > 99 ? `${Math.round(minutes / 60)} h` : `${minutes}:${`${seconds % 60}`.padStart(2, 0)}`;
  }
}

document.getElementById("main").addEventListener("click", (event) => {
  const link = event.target.closest("a[href]:not([href^='#'])");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  const address = new URL(link.getAttribute("href"), location.href);
  if (address.origin !== location.origin || !ON_THE_BOARD.test(address.pathname)) return;
  event.preventDefault();
  if (!panel.contains(link)) inHand = link.id;
  const list = link.closest(".pages")?.parentElement;
  go(address);
  filter.q.value = address.searchParams.get("q") ?? "";
  if (list) afterRefresh = () => list.scrollIntoView();
});

document.addEventListener("keydown", ({ key, isComposing }) => {
  if (key === "Escape" && !isComposing) panel.querySelector(".close")?.click();
});

document.addEventListener("focusin", ({ target }) => {
  if (!panel.contains(target)) inHand = target.id;
});

filter.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(applyFilter, 200);
});

filter.addEventListener("submit", (event) => {
  event.preventDefault();
  applyFilter();
});

addEventListener("popstate", () => {
  filter.q.value = new URLSearchParams(location.search).get("q") ?? "";
  show();
});

document.body.addEventListener("refreshed", () => {
  countDown();
  afterRefresh?.();
  afterRefresh = null;
});

setInterval(countDown, 1000);
countDown();
