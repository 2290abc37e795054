// Messages: toasts, problems beside their fields, and the banner for a lost connection or sign-in.

import { setCookie } from "./cookies.js";

const toasts = document.getElementById("toasts");
const trouble = document.getElementById("trouble");
let problemCount = 0;

export const words = (id) => document.importNode(document.getElementById(id).content.firstElementChild, true);

export const toastsNow = () => [...toasts.children];
export const toast = (...shown) => toastOver(toastsNow(), ...shown);

// A refusal or a warning that is not among the `earlier` ones is another request's news, and stays.
export function toastOver(earlier, ...shown) {
  for (const each of toastsNow()) {
    const isRepeated = shown.some(({ textContent }) => textContent === each.textContent);
    if (isRepeated || earlier.includes(each) || each.matches(".success")) each.remove();
  }
  toasts.append(...shown);
  if (shown[0]?.matches(".success")) setTimeout(() => shown[0].remove(), 6000);
}

// "offline", "signed-out", "gone" or none. Other scripts can read it from the body.
export function setTrouble(kind) {
  if (document.body.dataset.trouble === kind) return;
  trouble.querySelector(".notice:not(.unsent)")?.remove();
  if (!kind) return delete document.body.dataset.trouble;
  document.body.dataset.trouble = kind;
  const notice = words(kind);
  const link = kind === "signed-out" && notice.querySelector("a");
  if (link) link.search = new URLSearchParams({ next: location.pathname + location.search });
  trouble.prepend(notice);
}

export function clearProblems(form) {
  for (const problem of form.querySelectorAll(".problem[data-local]")) problem.remove();
  for (const field of form.querySelectorAll("[aria-invalid]")) {
    field.removeAttribute("aria-invalid");
    field.removeAttribute("aria-describedby");
  }
}

export function showProblems(reply, form, { focus, earlier = toastsNow() }) {
  const placed = [...reply.querySelectorAll(".problem")].map((problem) => place(problem, form)).filter(Boolean);
  if (!placed.length) return toastOver(earlier, reply.querySelector(".toast"));
  toastOver(earlier);
  if (focus) placed[0].focus();
}

function place(problem, form) {
  const name = CSS.escape(problem.dataset.field);
  // A field that the server knows by other names lists them in data-answers-for.
  const named = `[name="${name}"]:not([type=hidden], button), [data-answers-for~="${name}"]`;
  const field = form?.querySelector(`.picker[data-name="${name}"] [type=search]`) ?? form?.querySelector(named);
  if (!field) return null;
  problem.id = `problem-${++problemCount}`;
  problem.dataset.local = "";
  (field.closest(".picker") ?? field.closest("label") ?? field).after(problem);
  field.setAttribute("aria-invalid", "true");
  field.setAttribute("aria-describedby", problem.id);
  field.closest("details")?.setAttribute("open", "");
  return field;
}

document.addEventListener("click", ({ target }) => {
  target.closest(".toast > button")?.parentElement.remove();
  const button = target.closest("[data-dismiss]");
  if (!button) return;
  const earlier = document.cookie.match(/awareness_dismissed=([\w.]*)/)?.[1].slice(0, 200) ?? "";
  setCookie("dismissed", `${button.dataset.dismiss}.${earlier}`, 31);
  button.parentElement.remove();
});

toast(...toastsNow());
