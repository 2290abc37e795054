// What happens around every request that htmx makes, so that no page has to see to it.

import { acceptSeen, asShown, changedIn, keyOf, offerText, restore, saved, seenOf } from "./drafts.js";
import { fieldsOf, read } from "./fields.js";
import { afterPress } from "./hands.js";
import { update } from "./morph.js";
import { clearProblems, setTrouble, showProblems, toastOver, toastsNow, words } from "./notices.js";

export const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const csrfToken = () => document.cookie.match(/awareness_csrf=(\w+)/)?.[1];
// What htmx would send, for a request that a script makes itself.
export const scriptHeaders = () => ({
  "HX-Request": "true",
  "Awareness-User": document.body.dataset.user,
  "X-CSRFToken": csrfToken() ?? "",
});
const formOf = ({ elt }) => elt.closest("form");
const REFRESH_MS = 60_000;
// Counts saves, so that a page that was read before one is not shown after it.
let generation = 0;

// Bring the whole page up to date. Afterwards the body gets the event "refreshed".
export async function refreshPage() {
  const [asked, address] = [++generation, location.href];
  const headers = { ...scriptHeaders(), "HX-Target": "page" };
  const [status, html] = await fetch(address, { headers, signal: AbortSignal.timeout(REFRESH_MS) })
    .then(async (response) => [response.status, await response.text()])
    .catch(() => [0]);
  await new Promise(afterPress);
  if (asked !== generation || address !== location.href) return;
  setTrouble(troubleWith(status, false));
  const page = status === 200 && parse(html).getElementById("page");
  if (!page) return;
  const reply = new DocumentFragment();
  reply.append(page);
  update(document.getElementById("page"), reply);
  htmx.trigger(document.body, "refreshed");
}

// What the person asked for is refused in its own words.
function troubleWith(status, isAsked) {
  if (status === 401) return "signed-out";
  if (!isAsked && [403, 404, 409].includes(status)) return "gone";
  return status === 0 || status >= 500 ? "offline" : undefined;
}

document.addEventListener("htmx:configRequest", (event) => {
  const request = event.detail;
  request.headers["Awareness-User"] = document.body.dataset.user;
  request.generation = generation;
  if (request.verb !== "post") return;
  // A sign-in in another tab has changed the token.
  if (csrfToken()) request.formData.set("csrfmiddlewaretoken", csrfToken());
  const form = formOf(request);
  if (!form) return;
  request.sent = Object.fromEntries(fieldsOf(form).map(({ name }) => [name, read(form, name)]));
  const [seen, changed] = [seenOf(form), changedIn(form)];
  for (const name of Object.keys(seen).filter((each) => each in request.sent && !(each in changed))) {
    request.formData.delete(name);
    delete seen[name];
  }
  if (request.formData.has("seen")) request.formData.set("seen", JSON.stringify(seen));
});

document.addEventListener("htmx:beforeRequest", ({ detail }) => {
  const form = formOf(detail.requestConfig);
  if (form && detail.requestConfig.verb === "post") form.ariaBusy = "true";
  detail.requestConfig.earlier = toastsNow();
  // On the element itself: if an update takes it off the page, its events no longer reach the document.
  detail.elt.addEventListener("htmx:beforeOnLoad", onAnswer);
  detail.elt.addEventListener("htmx:sendError", onSilence);
});

async function onAnswer(event) {
  if (event.target !== event.currentTarget) return;
  const { xhr, requestConfig: request, target } = event.detail;
  const [sender, isPost, { earlier }] = [formOf(request), request.verb === "post", request];
  if (!isPost && !request.elt.isConnected) return event.preventDefault();
  const form = sender && !sender.isConnected ? asShown(sender) : sender;
  const notice = xhr.getResponseHeader("Awareness-Notice");
  const release = () => isPost && sender?.removeAttribute("aria-busy");
  const isAsked = isPost || request.triggeringEvent?.isTrusted;
  const trouble = notice && isPost ? undefined : troubleWith(xhr.status, isAsked);
  setTrouble(trouble);
  target.toggleAttribute("data-failed", xhr.status >= 400);
  if (form && (isPost || request.elt === form)) clearProblems(form);

  if (xhr.status >= 400) {
    event.preventDefault();
    release();
    offerIfGone(form);
    if (!notice) return isPost && xhr.status !== 401 && toastOver(earlier, words("no-answer"));
    if (!isAsked && trouble) return;
    const reply = parse(xhr.responseText);
    const seen = reply.querySelector("data")?.value;
    if (form && seen) acceptSeen(form, JSON.parse(seen));
    if (isPost && [404, 409].includes(xhr.status)) await refreshPage();
    return showProblems(reply, form?.isConnected ? form : null, { focus: isPost, earlier });
  }
  if (!isPost) {
    const isOutdated = !isAsked && request.generation !== generation && request.elt.matches("[hx-swap=morph]");
    if (isOutdated) event.preventDefault(), setTimeout(() => htmx.ajax("GET", request.path, { source: request.elt }));
    return;
  }
  generation++;
  if (form && request.sent) saved(form, request.sent);
  offerIfGone(form);
  toastOver(earlier);
  // The form stays busy until the next page has come.
  if (xhr.getResponseHeader("HX-Redirect")) return;
  if (!notice) return release();
  event.preventDefault();
  await refreshPage();
  release();
  toastOver(earlier, ...parse(xhr.responseText).querySelectorAll(".toast"));
}

function onSilence({ detail: { requestConfig: request, target: answer }, target, currentTarget }) {
  if (target !== currentTarget) return;
  answer.toggleAttribute("data-failed", true);
  if (request.verb !== "post") return setTrouble("offline");
  const form = formOf(request);
  form?.removeAttribute("aria-busy");
  offerIfGone(form && asShown(form));
  toastOver(request.earlier, words("no-answer"));
}

const offerIfGone = (form) => form && !form.isConnected && offerText(keyOf(form));

// A form that is answered with a whole page, as when it shows a new key, updates this one.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.requestConfig.verb !== "post" || !/^\s*<!doctype/i.test(detail.serverResponse)) return;
  Object.assign(detail, { target: document.getElementById("page"), selectOverride: "#page", swapOverride: "morph" });
});

document.addEventListener("htmx:afterSwap", restore);

// A double click is one click, and a form that is on its way is not sent again.
for (const kind of ["click", "submit"]) {
  document.addEventListener(kind, (event) => {
    const form = kind === "submit" ? event.target : event.target.closest("button:not([type=button])")?.form;
    if (form?.getAttribute("method") !== "post") return;
    if (event.detail > 1 || form.ariaBusy) return event.preventDefault(), event.stopPropagation();
    const token = form.querySelector("[name=csrfmiddlewaretoken]");
    if (token && csrfToken()) token.value = csrfToken();
  }, { capture: true });
}

// They may have signed in again in another tab.
addEventListener("focus", () => document.body.dataset.trouble && refreshPage());
// A page that the browser kept for Back would show the past, with its forms still busy.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
restore();
