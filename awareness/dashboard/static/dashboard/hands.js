// Where the person's hands are, which an update must not disturb: the focus, and a press.

const CONTROLS = "a, button, input, select, textarea, summary";
// On a touch screen, the click comes a moment after the finger is lifted.
const CLICK_MS = 50;
let waiting = null;

// An update between a press and its release would move the button away, and the click would be lost.
export const afterPress = (action) => (waiting ? waiting.push(action) : action());

function endPress() {
  const actions = waiting ?? [];
  waiting = null;
  for (const action of actions) setTimeout(afterPress, CLICK_MS, action);
}

// The list of a select keeps the release to itself.
addEventListener("pointerdown", ({ button, target }) => button || target.closest("select") || (waiting ??= []));
addEventListener("pointermove", ({ buttons }) => buttons || endPress());
for (const kind of ["pointerup", "pointercancel", "blur"]) addEventListener(kind, endPress);

// Call before the page changes, and call the result afterwards.
export function holdFocus() {
  const focused = document.activeElement;
  const wasPressed = focused.matches("form[aria-busy] button");
  const places = [];
  for (let node = focused; node !== document.body && node.parentElement; node = node.parentElement) {
    places.push([node.parentElement, [...node.parentElement.children].indexOf(node)]);
  }
  return () => {
    if (focused === document.body || document.activeElement !== document.body) return;
    const same = focused.isConnected ? focused : document.getElementById(focused.id);
    if (same) return same.focus({ preventScroll: true });
    const [parent, index] = places.find(([each]) => each.isConnected);
    const next = parent.children[index] ?? parent.lastElementChild ?? parent;
    // Pin hands the focus to Unpin. No other control gets it, since a key meant for the old one would work it.
    if (wasPressed && next.matches("button:not(.danger)")) return next.focus({ preventScroll: true });
    const near = next.matches(CONTROLS) ? parent : next;
    if (!near.hasAttribute("tabindex")) near.tabIndex = -1;
    near.focus({ preventScroll: true });
  };
}
