// Reading and setting what a person can type or choose in a form.

const NOT_TYPED = "[type=hidden], [type=submit], [type=button], [type=file], [type=password]";

export const isField = (node) => node.matches?.("input, textarea, select") && !node.matches(NOT_TYPED);
export const isBox = (field) => field.type === "checkbox" || field.type === "radio";
export const fieldsOf = (form, name) =>
  [...form.elements].filter((each) => isField(each) && each.name && (!name || each.name === name));

export function isChanged(field) {
  if (isBox(field)) return field.checked !== field.defaultChecked;
  // A browser tidies some values, as in taking the line breaks out of a field of one line.
  const untouched = document.createElement("form");
  untouched.append(field.cloneNode(true));
  untouched.reset();
  return field.value !== untouched.firstChild.value;
}

// Text, or what is chosen, as values with their labels.
export function read(form, name) {
  const fields = fieldsOf(form, name);
  if (fields[0].options) return [...fields[0].selectedOptions].map((each) => [each.value, each.text]);
  if (!isBox(fields[0])) return fields[0].value;
  return fields.filter((each) => each.checked).map((each) => [each.value, each.labels[0]?.textContent.trim()]);
}

export function write(form, name, value) {
  const [field] = fieldsOf(form, name);
  if (typeof value === "string") {
    if (field && field.value !== value) field.value = value;
  } else if (field?.options) {
    // A choice that is no longer offered stays chosen, for the server to refuse, and does not turn into another.
    const [[chosen, label] = []] = value;
    if (![...field.options].some((each) => each.value === chosen)) field.add(new Option(label, chosen));
    field.value = chosen;
  } else {
    const picker = form.querySelector(`.picker[data-name="${CSS.escape(name)}"]`);
    if (picker) for (const [chosen, label] of value) pick(picker, chosen, label);
    for (const box of fieldsOf(form, name)) box.checked = value.some(([chosen]) => chosen === box.value);
  }
}

export function pick(picker, value, text) {
  let box = [...picker.querySelectorAll(".picks input")].find((each) => each.value === value);
  if (!box) {
    box = Object.assign(document.createElement("input"), { ...picker.dataset, value });
    const label = Object.assign(document.createElement("label"), { className: "check" });
    label.dataset.local = "";
    label.append(box, ` ${text}`);
    picker.querySelector(".picks").append(label);
  }
  box.checked = true;
  return box;
}

// From now on, what it holds counts as unchanged.
export function settle(field) {
  field.closest(".picks [data-local]")?.removeAttribute("data-local");
  if (isBox(field)) field.defaultChecked = field.checked;
  else if (field.options) for (const each of [...field.options]) each.defaultSelected = each.value === field.value;
  else field.defaultValue = field.value;
}
