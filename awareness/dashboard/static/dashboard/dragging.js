// Drag cards between columns. Each drop is sent, however many are still on their way.

import { toast, words } from "./notices.js";
import { parse, refreshPage, scriptHeaders } from "./requests.js";

const board = document.getElementById("board");
// For each card, its last move. The moves of one card are sent in order.
const sending = new Map();
let dragged = null;
let replies = [];

// A refresh would end a drag, or put back a card whose move the server has yet to hear of.
function settle() {
  const isBusy = Boolean(dragged) || sending.size > 0;
  document.getElementById("columns")?.toggleAttribute("data-keep", isBusy);
  if (isBusy) return;
  // The news that one move worked must not hide that another did not.
  const troubles = replies.filter((each) => !each.matches(".success"));
  if (replies.length) toast(...(troubles.length ? troubles : replies.slice(-1)));
  replies = [];
  refreshPage();
}

async function send(card, fields) {
  const body = new URLSearchParams({ ...fields, stay: true });
  const request = { method: "POST", headers: scriptHeaders(), body, keepalive: true };
  const response = await fetch(`${card.pathname}/change`, request).catch(() => null);
  const reply = parse((await response?.text().catch(() => "")) ?? "");
  if (response?.status !== 401) replies.push(reply.querySelector(".toast") ?? words("no-answer"));
  return response?.ok;
}

function move(card, from, to) {
  const earlier = sending.get(card);
  // What the card shows is from before its earlier move.
  const seen = earlier ? {} : { seen: card.dataset.seen };
  to.querySelector("h2").after(card);
  const sent = (async () => {
    if (earlier && !(await earlier)) return false;
    const worked = await send(card, { status: to.dataset.status, expect_status: from.dataset.status, ...seen });
    if (worked) card.dataset.seen = "";
    else from.querySelector("h2").after(card);
    return worked;
  })();
  sending.set(card, sent);
  sent.finally(() => {
    if (sending.get(card) === sent) sending.delete(card);
    settle();
  });
}

function highlight(column) {
  for (const each of board.querySelectorAll(".column")) each.classList.toggle("over", each === column);
}

board.addEventListener("dragstart", ({ target }) => {
  dragged = target.closest?.(".task[draggable=true]");
  if (!dragged) return;
  dragged.classList.add("moving");
  settle();
});

board.addEventListener("dragover", (event) => {
  const column = event.target.closest(".column");
  if (!dragged || !column) return;
  event.preventDefault();
  highlight(column);
});

board.addEventListener("drop", (event) => {
  event.preventDefault();
  const [from, to] = [dragged, event.target].map((each) => each?.closest(".column"));
  if (from && to && from !== to) move(dragged, from, to);
});

board.addEventListener("dragend", () => {
  dragged?.classList.remove("moving");
  dragged = null;
  highlight(null);
  settle();
});
