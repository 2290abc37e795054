// Sends the chosen files as one stream of bytes, in the parts that the server asks for.

import { clearProblems, setTrouble, showProblems } from "./notices.js";
import { parse, refreshPage, scriptHeaders } from "./requests.js";

const LONGEST_PAUSE = 8000;
const form = document.getElementById("choosing");
const nameOf = (file) => file.webkitRelativePath || file.name;
const say = (text) => (form.querySelector("[role=status]").textContent = text);

class Refused extends Error {}

// In the same order each time, which is how the server knows an upload that it has a part of.
function chosenFiles() {
  const [read, unread] = [new RegExp(form.dataset.read), new RegExp(form.dataset.unread)];
  const wanted = [...form.elements.folder.files].filter((file) => {
    const below = nameOf(file).toLowerCase().replace(/^[^/]*\//, "");
    return read.test(below) && !unread.test(below);
  });
  return [...form.elements.chosen.files, ...wanted].sort((a, b) => (nameOf(a) < nameOf(b) ? -1 : 1));
}

// A file that cannot be read leaves zeros, so that the others keep their places.
async function readPart(files, { start, end }) {
  const bytes = new Uint8Array(end - start);
  const unreadable = [];
  let at = 0;
  for (const [number, { file, size }] of files.entries()) {
    const [from, to] = [Math.max(start, at), Math.min(end, at + size)];
    if (from < to) {
      const piece = await file.slice(from - at, to - at).arrayBuffer().catch(() => null);
      if (piece?.byteLength === to - from) bytes.set(new Uint8Array(piece), from - start);
      else unreadable.push(number);
    }
    at += size;
  }
  return { start, unreadable: JSON.stringify(unreadable), part: new Blob([bytes]) };
}

// The server takes each request once however often it comes, so this tries until it is answered.
async function post(address, fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.set(name, value);
  for (let pause = 500; ; pause = Math.min(2 * pause, LONGEST_PAUSE)) {
    const response = await fetch(address, { method: "POST", body, headers: scriptHeaders() }).catch(() => null);
    const text = await response?.text().catch(() => undefined);
    const status = text === undefined ? 0 : response.status;
    if (status === 200) {
      setTrouble(undefined);
      say("Sending. Keep this page open.");
      return JSON.parse(text);
    }
    if (status && status < 500 && ![401, 408, 429].includes(status)) throw new Refused(text);
    setTrouble(status === 401 ? "signed-out" : "offline");
    say(status === 401 ? "Sign in again in another tab, and it will go on." : "No answer. It will go on when there is one.");
    await new Promise((resume) => setTimeout(resume, pause));
  }
}

async function send(chosen, dryRun) {
  const files = chosen.map((file) => ({ file, size: file.size }));
  const listing = files.map(({ file, size }) => [nameOf(file), size, file.lastModified]);
  let next = await post(form.action, { files: JSON.stringify(listing), dry_run: dryRun });
  if (location.search) history.replaceState(null, "", location.pathname);
  await refreshPage();
  while (next.start < next.end) next = await post(`${form.action}/${next.id}/parts`, await readPart(files, next));
  // After a count, the same files are often imported.
  if (!dryRun && chosenFiles()[0] === chosen[0]) form.reset();
}

function explain(html) {
  const reply = parse(html);
  // A proxy's refusal is not in our words.
  const ours = reply.querySelector(".toast") ? reply : wordsOf("not-taken");
  showProblems(ours, form, { focus: true });
}

const wordsOf = (id) => document.getElementById(id).content.cloneNode(true);

form?.addEventListener("submit", async (event) => {
  event.preventDefault();
  clearProblems(form);
  const chosen = chosenFiles();
  if (!chosen.length) return showProblems(wordsOf(form.elements.folder.files.length ? "none-readable" : "none-chosen"), form, { focus: true });
  form.ariaBusy = "true";
  say("Sending. Keep this page open.");
  try {
    await send(chosen, event.submitter?.name === "dry_run");
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    explain(error.message);
  } finally {
    form.removeAttribute("aria-busy");
    say("");
    await refreshPage();
  }
});

form?.addEventListener("change", () => {
  clearProblems(form);
  const [all, sent] = [form.elements.folder.files.length, chosenFiles().length - form.elements.chosen.files.length];
  if (!form.ariaBusy) say(all ? `Of the folder’s files, ${sent.toLocaleString()} of ${all.toLocaleString()} will be sent.` : "");
});

addEventListener("beforeunload", (event) => form?.ariaBusy && event.preventDefault());
