// Keeps a page that shows tasks up to date, and says in its badge whether it is.

import { refreshPage } from "./requests.js";

const badge = document.getElementById("live");
const GAP_MS = 300;
// Workers and cards add nothing to the board's stream.
const POLL_MS = 5000;
const RETRY_MS = 3000;
let stream = null;
let lastEventId = badge.dataset.lastEventId;
let isDue = false;
let isRunning = false;

// One at a time, or on a slow link each refresh would outdate the one before.
async function refreshSoon() {
  isDue = true;
  if (isRunning) return;
  isRunning = true;
  while (isDue) {
    await new Promise((resume) => setTimeout(resume, GAP_MS));
    isDue = false;
    await refreshPage().catch(reportError);
    showState();
  }
  isRunning = false;
}

function showState() {
  const { trouble } = document.body.dataset;
  const words = { [EventSource.OPEN]: "Live", [EventSource.CLOSED]: "Not live" }[stream.readyState];
  const state = { "signed-out": "Signed out", gone: "Not live" }[trouble] ?? ((!trouble && words) || "Reconnecting");
  if (badge.textContent !== state) badge.textContent = state;
  badge.className = `badge ${state === "Live" ? "good" : "warning"}`;
}

// A hidden tab gives its connection up, since a browser allows a site only six.
function follow() {
  stream?.close();
  if (document.hidden) return;
  stream = new EventSource(`${badge.dataset.stream}?last_event_id=${lastEventId}`);
  stream.onopen = showState;
  // A stream cannot say why it failed, but a refresh finds out.
  stream.onerror = refreshSoon;
  for (const name of ["task_created", "task_updated", "task_deleted", "resync"]) {
    stream.addEventListener(name, (event) => {
      lastEventId = event.lastEventId;
      refreshSoon();
    });
  }
}

// After an error status, the browser does not try again by itself.
document.body.addEventListener("refreshed", () => {
  if (stream?.readyState === EventSource.CLOSED) setTimeout(() => stream.readyState === EventSource.CLOSED && follow(), RETRY_MS);
});
document.addEventListener("visibilitychange", follow);
setInterval(() => document.hidden || refreshSoon(), POLL_MS);
follow();
