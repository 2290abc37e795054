// Results must be those of what the form says now.

import { fieldsOf, isChanged } from "./fields.js";

const form = document.getElementById("asking");

// The address changes only when a search succeeds, and a refresh shows that address's results.
document.body.addEventListener("refreshed", () => {
  if (!form || !fieldsOf(form).some(isChanged)) return;
  document.getElementById("results").toggleAttribute("data-failed", true);
  form.requestSubmit();
});
