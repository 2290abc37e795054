// The board: follow its stream, count leases down, and let cards be dragged.

const board = document.getElementById("board");
const panel = document.getElementById("panel");
const GAP_MS = 300;
let dragged = null;
let refreshDue = false;
let opener = null;
let unsent = null;

function refreshSoon() {
  if (refreshDue) return;
  refreshDue = true;
  setTimeout(function refresh() {
    // Replacing the columns would end a drag.
    if (dragged) return setTimeout(refresh, GAP_MS);
    refreshDue = false;
    htmx.trigger(board, "refresh");
  }, GAP_MS);
}

function refreshPanel(taskId) {
  const shown = panel.querySelector(`[data-task="${taskId}"]`);
  const typed = panel.querySelector("[name=reason]")?.value;
  if (shown && !typed) htmx.trigger(shown, "refresh");
}

// A hidden tab gives its connection up, since a browser allows a site only six.
let stream = null;
let lastEventId = board.dataset.lastEventId;

function follow() {
  stream?.close();
  if (document.hidden) return;
  const badge = document.getElementById("live");
  stream = new EventSource(`${board.dataset.stream}?last_event_id=${lastEventId}`);
  stream.onopen = () => (badge.textContent = "Live") && badge.classList.add("good");
  stream.onerror = () => {
    badge.textContent = "Reconnecting";
    badge.classList.remove("good");
    // After an error status, the browser does not try again by itself.
    if (stream.readyState === EventSource.CLOSED) setTimeout(follow, 5000);
  };
  for (const name of ["task_created", "task_updated", "task_deleted", "resync"]) {
    stream.addEventListener(name, (event) => {
      lastEventId = event.lastEventId;
      refreshSoon();
      if (name === "task_updated") refreshPanel(JSON.parse(event.data).task_id);
    });
  }
}

function countDown() {
  for (const lease of document.querySelectorAll("[data-lease]")) {
    // Measured from the server's own figure, since this machine's clock may be wrong.
    lease.endsAt ??= performance.now() + 1000 * lease.dataset.lease;
    const seconds = Math.max(0, Math.round((lease.endsAt - performance.now()) / 1000));
    const minutes = Math.floor(seconds / 60);
    lease.textContent =
      minutes > 99 ? `${Math.round(minutes / 60)} h` : `${minutes}:${`${seconds % 60}`.padStart(2, 0)}`;
  }
}

function closePanel() {
  panel.replaceChildren();
  history.replaceState(null, "", board.dataset.url + location.search);
  document.getElementById(opener)?.focus();
}

function highlight(column) {
  for (const each of board.querySelectorAll(".column")) each.classList.toggle("over", each === column);
}

board.addEventListener("dragstart", ({ target }) => {
  dragged = target.closest(".task[draggable=true]");
  dragged?.classList.add("moving");
});

board.addEventListener("dragover", (event) => {
  const column = event.target.closest(".column");
  if (!dragged || !column) return;
  event.preventDefault();
  highlight(column);
});

board.addEventListener("drop", (event) => {
  event.preventDefault();
  const card = dragged;
  const from = card?.closest(".column");
  const to = event.target.closest(".column");
  if (!from || !to || from === to) return;
  const next = card.nextSibling;
  to.querySelector("h2").after(card);
  const form = document.getElementById("drag");
  const values = { status: to.dataset.status, expect_status: from.dataset.status };
  const snapBack = ({ detail }) => detail.successful || from.insertBefore(card, next);
  form.addEventListener("htmx:afterRequest", snapBack, { once: true });
  htmx.ajax("POST", `${card.pathname}/change`, { source: form, swap: "none", values }).finally(refreshSoon);
});

board.addEventListener("dragend", () => {
  dragged?.classList.remove("moving");
  dragged = null;
  highlight(null);
});

document.addEventListener("click", (event) => {
  opener = event.target.closest("a[id]")?.id ?? opener;
  if (!event.target.closest("#panel .close")) return;
  event.preventDefault();
  closePanel();
});

document.addEventListener("keydown", ({ key }) => {
  // Not a form, where it would throw away what was typed.
  if (key === "Escape" && panel.querySelector("[data-task]")) closePanel();
});

// A reason that was typed while a reply was on its way outlasts that reply.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  const text = panel.querySelector("[name=reason]")?.value;
  const isUnsent = text && text !== detail.requestConfig.formData.get("reason");
  unsent = isUnsent && { text, task: panel.querySelector("[data-task]").dataset.task };
});

document.addEventListener("htmx:afterSwap", ({ detail }) => {
  countDown();
  const reason = unsent && panel.querySelector(`[data-task="${unsent.task}"] [name=reason]`);
  if (reason) reason.value = unsent.text;
  const asked = detail.requestConfig.triggeringEvent?.type !== "refresh";
  if (detail.target === panel && asked) (panel.querySelector("[autofocus]") ?? panel).focus();
});

document.addEventListener("board-changed", refreshSoon);
document.addEventListener("visibilitychange", follow);
setInterval(countDown, 1000);
countDown();
follow();
