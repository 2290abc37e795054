// Results must be those of what the form says now.

const form = document.getElementById("asking");

// The address changes only when a search succeeds, and a refresh shows that address's results.
document.body.addEventListener("refreshed", () => {
  if (!form) return;
  const shown = new URLSearchParams(location.search);
  const typed = new FormData(form);
  const names = [...form.elements].map(({ name }) => name).filter(Boolean);
  if (names.every((name) => (typed.get(name) ?? "") === (shown.get(name) ?? ""))) return;
  document.getElementById("results").toggleAttribute("data-failed", true);
  form.requestSubmit();
});
