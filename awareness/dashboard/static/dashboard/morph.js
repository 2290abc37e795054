// hx-swap="morph" brings an element up to date without replacing it, so that focus, scrolling and
// typing go on. It leaves alone what a script added (data-local) or fills (data-keep).

import { hold, keyOf } from "./drafts.js";
import { isBox, isChanged, isField } from "./fields.js";
import { afterPress, holdFocus } from "./hands.js";

// These say what the person or a script has done, which the server cannot know.
const LOCAL_ATTRIBUTES = ["open", "aria-invalid", "aria-describedby", "aria-busy", "tabindex"];

const isLocal = (node) => node.hasAttribute?.("data-local");
const requestOf = (node) => ["hx-get", "hx-post", "hx-trigger"].map((name) => node.getAttribute(name));

function identity(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeName;
  if (node.matches("form")) return keyOf(node);
  const value = node.matches("option, button") || isBox(node) ? node.getAttribute("value") : "";
  // htmx cannot be made to forget an element, so one that stops asking is replaced.
  const asks = requestOf(node).map(Boolean);
  return [node.nodeName, ...["id", "name", "type"].map((name) => node.getAttribute(name)), value, asks].join();
}

function morph(old, fresh, toProcess) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    // A log that only grows keeps what is selected in it.
    if (!fresh.data.startsWith(old.data)) old.data = fresh.data;
    else if (fresh.length > old.length) old.appendData(fresh.data.slice(old.length));
    return;
  }
  if (old.hasAttribute("data-keep")) return;
  const isSearching = old === document.activeElement && old.form?.getAttribute("method") !== "post";
  const isTheirs = isField(old) && (isSearching || isChanged(old));
  const property = isField(old) && (isBox(old) ? "checked" : "value");
  const value = property && (isTheirs ? old : fresh)[property];
  if (`${requestOf(old)}` !== `${requestOf(fresh)}`) toProcess.push(old);
  for (const { name } of [...old.attributes]) {
    if (!fresh.hasAttribute(name) && !LOCAL_ATTRIBUTES.includes(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value && name !== "open") old.setAttribute(name, value);
  }
  morphChildren(old, fresh, toProcess);
  if (property && old[property] !== value) old[property] = value;
}

function morphChildren(old, fresh, toProcess) {
  const spare = Map.groupBy([...old.childNodes].filter((node) => !isLocal(node)), identity);
  const pairs = [...fresh.childNodes].map((node) => [spare.get(identity(node))?.shift(), node]);
  for (const node of [...spare.values()].flat()) node.remove();
  let next = old.firstChild;
  for (const [kept, node] of pairs) {
    // Moving an element would cost it its focus, so the text between elements is moved instead.
    while (next && (isLocal(next) || (kept?.tagName && !next.tagName))) next = next.nextSibling;
    if (kept && kept === next) next = next.nextSibling;
    else old.insertBefore(kept ?? node, next);
    if (kept) morph(kept, node, toProcess);
    else if (node.tagName) toProcess.push(node);
  }
}

// If the reply is the target itself, by its id, the two are matched. Otherwise it is the target's content.
export function update(target, reply) {
  const [release, releaseFocus] = [hold(), holdFocus()];
  const toProcess = [];
  const whole = target.id && reply.children.length === 1 && reply.firstElementChild;
  const parent = target.parentElement;
  if (whole?.id !== target.id) morphChildren(target, reply, toProcess);
  else if (identity(whole) === identity(target)) morph(target, whole, toProcess);
  else target.replaceWith(whole), toProcess.push(whole);
  for (const each of toProcess) htmx.process(each);
  release(target.isConnected && !target.matches("form") ? target : parent);
  releaseFocus();
  // A secret that is shown only once must not arrive out of sight.
  toProcess.find((each) => isLocal(each) && each.autofocus)?.focus();
}

htmx.defineExtension("morph", {
  handleSwap(style, target, reply) {
    if (style === "morph") afterPress(() => target.isConnected && update(target, reply));
    return style === "morph";
  },
});
