// What was typed and is not saved yet. It is kept for this tab, so it outlasts a live update, a
// reload and a new sign-in, together with the state that the person saw when they began.

import { fieldsOf, isChanged, isField, read, settle, write } from "./fields.js";
import { words } from "./notices.js";

const OWN = ["csrfmiddlewaretoken", "once", "seen", "stay"];
const justSaved = new WeakSet();
const known = new WeakSet();

export const formsIn = (root) => [...root.querySelectorAll("form > [name=once]")].map((each) => each.form);
const hidden = (form, name) => form.querySelector(`:scope > [type=hidden][name=${name}]`);
export const seenOf = (form) => JSON.parse(hidden(form, "seen")?.value ?? "{}");

export function keyOf(form) {
  const inputs = [...form.querySelectorAll("[type=hidden]")].filter((each) => !OWN.includes(each.name));
  const which = form.getAttribute("id") ?? inputs.map((each) => each.value);
  return JSON.stringify([document.body.dataset.user, form.getAttribute("action"), which]);
}

// The form as the page has it now, or else the one that has left the page.
export const asShown = (form) => formsIn(document).find((each) => keyOf(each) === keyOf(form)) ?? form;

const load = (key) => JSON.parse(sessionStorage.getItem(key));

export function changedIn(form) {
  const names = new Set(fieldsOf(form).filter(isChanged).map((each) => each.name));
  return Object.fromEntries([...names].map((name) => [name, read(form, name)]));
}

function remember(form) {
  // A deletion is confirmed anew each time.
  const { confirm, ...fields } = changedIn(form);
  if (!Object.keys(fields).length) return sessionStorage.removeItem(keyOf(form));
  const began = justSaved.has(form) ? {} : { seen: seenOf(form), once: hidden(form, "once").value };
  try {
    sessionStorage.setItem(keyOf(form), JSON.stringify({ fields, ...began }));
  } catch {
    // There is no room. The draft before this one would be put back over the text.
    sessionStorage.removeItem(keyOf(form));
  }
}

export function acceptSeen(form, fingerprints) {
  const seen = hidden(form, "seen");
  if (!seen) return;
  seen.dataset.served ??= seen.value;
  seen.value = JSON.stringify({ ...seenOf(form), ...fingerprints });
  remember(form);
}

// Whatever was typed while the form was on its way is still unsaved.
export function saved(form, sent) {
  if (!hidden(form, "once")) return;
  for (const name of new Set(fieldsOf(form).map((each) => each.name))) {
    if (JSON.stringify(read(form, name)) === JSON.stringify(sent[name])) fieldsOf(form, name).forEach(settle);
  }
  form.querySelector(".restored")?.remove();
  justSaved.add(form);
  remember(form);
}

// Call before the page changes, and call the result afterwards.
export function hold() {
  const focused = isField(document.activeElement) && document.activeElement;
  const inHand = focused?.form && hidden(focused.form, "once") && !justSaved.has(focused.form) && focused.form;
  const [key, seen] = inHand ? [keyOf(inHand), seenOf(inHand)] : [];
  // One that is on its way may go because it was saved, which only its answer can tell.
  const before = formsIn(document).filter((form) => !form.ariaBusy || justSaved.has(form)).map(keyOf);
  return (changed) => {
    for (const form of formsIn(changed)) justSaved.delete(form);
    restore();
    const now = new Map(formsIn(document).map((form) => [keyOf(form), form]));
    // Someone who is in a form has chosen by the state that they saw, even if they changed no field.
    if (now.has(key)) keepSeen(now.get(key), seen, load(key)?.fields ?? {});
    if (now.has(key) && !focused.isConnected) fieldsOf(now.get(key), focused.name)[0]?.focus();
    for (const gone of before.filter((each) => !now.has(each))) offerText(gone);
  };
}

export function restore() {
  for (const form of formsIn(document)) {
    const draft = load(keyOf(form));
    const isNew = !known.has(form);
    known.add(form);
    if (!draft) continue;
    for (const [name, value] of Object.entries(draft.fields)) write(form, name, value);
    if (draft.once) hidden(form, "once").value = draft.once;
    keepSeen(form, draft.seen ?? {}, draft.fields);
    remember(form);
    if (!isNew || !load(keyOf(form))) continue;
    form.append(words("restored"));
    for (let box = form.closest("details"); box; box = box.parentElement.closest("details")) box.open = true;
  }
}

// A field that was left alone shows its new value, and so takes its new fingerprint.
function keepSeen(form, seen, changed) {
  const kept = Object.entries(seen).filter(([name]) => name in changed || !fieldsOf(form, name).length);
  if (kept.length) acceptSeen(form, Object.fromEntries(kept));
}

export function offerText(key) {
  const texts = Object.values(load(key)?.fields ?? {}).filter((each) => typeof each === "string" && each.trim());
  if (!texts.length) return;
  const notice = words("unsent");
  notice.querySelector("textarea").value = texts.join("\n\n");
  notice.querySelector("button").addEventListener("click", () => notice.remove());
  document.getElementById("trouble").append(notice);
}

function discard(form) {
  for (const added of form.querySelectorAll("[data-local]")) added.remove();
  HTMLFormElement.prototype.reset.call(form);
  sessionStorage.removeItem(keyOf(form));
  const seen = hidden(form, "seen");
  if (seen?.dataset.served) seen.value = seen.dataset.served;
  if (document.activeElement === document.body) fieldsOf(form)[0]?.focus();
}

document.addEventListener("input", ({ target }) => {
  if (target.form && hidden(target.form, "once")) remember(target.form);
});

document.addEventListener("click", ({ target }) => {
  const form = target.closest(".restored button, [data-discard]")?.closest("form");
  if (form) discard(form);
});

document.addEventListener("submit", ({ target }) => {
  if (target.getAttribute("action")?.endsWith("/logout/")) sessionStorage.clear();
});
