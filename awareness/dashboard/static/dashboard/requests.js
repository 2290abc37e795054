// What happens around every request that htmx makes, so that no page has to see to it.

import { acceptSeen, changedIn, restore, saved, seenOf } from "./drafts.js";
import { fieldsOf, read } from "./fields.js";
import { update } from "./morph.js";
import { clearProblems, setTrouble, showProblems, toast, words } from "./notices.js";

const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const csrfToken = () => document.cookie.match(/awareness_csrf=(\w+)/)?.[1];
const formOf = ({ elt }) => elt.closest("form");
// Counts saves, so that a page that was read before one is not shown after it.
let generation = 0;

// Bring the whole page up to date. Afterwards the body gets the event "refreshed".
export async function refreshPage() {
  const [asked, address] = [++generation, location.href];
  const headers = { "HX-Request": "true", "HX-Target": "page", "Awareness-User": document.body.dataset.user };
  const response = await fetch(address, { headers }).catch(() => null);
  const page = response?.ok && parse(await response.text()).getElementById("page");
  if (asked !== generation || address !== location.href) return;
  setTrouble(troubleWith(response?.status ?? 0));
  if (!page) return;
  const reply = new DocumentFragment();
  reply.append(page);
  update(document.getElementById("page"), reply);
  htmx.trigger(document.body, "refreshed");
}

function troubleWith(status) {
  if (status === 401) return "signed-out";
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
});

document.addEventListener("htmx:beforeOnLoad", async (event) => {
  const { xhr, requestConfig: request, target } = event.detail;
  const [form, isPost] = [formOf(request), request.verb === "post"];
  const notice = xhr.getResponseHeader("Awareness-Notice");
  const release = () => isPost && form?.removeAttribute("aria-busy");
  const isAsked = isPost || request.triggeringEvent?.isTrusted;
  setTrouble(notice && isPost ? undefined : troubleWith(xhr.status));
  target.toggleAttribute("data-failed", xhr.status >= 400);
  if (form && (isPost || request.elt === form)) clearProblems(form);

  if (xhr.status >= 400) {
    event.preventDefault();
    release();
    if (!notice) return isPost && xhr.status !== 401 && toast(words("no-answer"));
    if (!isAsked && xhr.status >= 500) return;
    const reply = parse(xhr.responseText);
    const seen = reply.querySelector("data")?.value;
    if (form && seen) acceptSeen(form, JSON.parse(seen));
    if (isPost && xhr.status === 409) await refreshPage();
    return showProblems(reply, form?.isConnected ? form : null, { focus: isPost });
  }
  if (!isPost) {
    const isOutdated = !isAsked && request.generation !== generation && request.elt.matches("[hx-swap=morph]");
    if (isOutdated) event.preventDefault(), setTimeout(() => htmx.ajax("GET", request.path, { source: request.elt }));
    return;
  }
  generation++;
  if (form && request.sent) saved(form, request.sent);
  toast();
  // The form stays busy until the next page has come.
  if (xhr.getResponseHeader("HX-Redirect")) return;
  if (!notice) return release();
  event.preventDefault();
  await refreshPage();
  release();
  toast(...parse(xhr.responseText).querySelectorAll(".toast"));
});

// A form that is answered with a whole page, as when it shows a new key, updates this one.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.requestConfig.verb !== "post" || !/^\s*<!doctype/i.test(detail.serverResponse)) return;
  Object.assign(detail, { target: document.getElementById("page"), selectOverride: "#page", swapOverride: "morph" });
});

document.addEventListener("htmx:afterSwap", restore);

document.addEventListener("htmx:sendError", ({ detail }) => {
  formOf(detail.requestConfig)?.removeAttribute("aria-busy");
  detail.target.toggleAttribute("data-failed", true);
  if (detail.requestConfig.verb === "post") toast(words("no-answer"));
  else setTrouble("offline");
});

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
