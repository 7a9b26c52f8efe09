"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);

function toast(text, kind = "error") {
  const note = Object.assign(document.createElement("p"), { className: `toast ${kind}`, textContent: text });
  byId("toasts")?.replaceChildren(note);
}

function toggleTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const chosen = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = chosen;
  // Choosing what the system already shows goes back to following it.
  const seconds = chosen === system ? 0 : 365 * 86400;
  document.cookie = `memspace_theme=${chosen}; path=/; max-age=${seconds}; samesite=lax`;
}

async function copy(button) {
  const source = button.closest(".snippet").querySelector("code");
  try {
    await navigator.clipboard.writeText(source.textContent);
    toast("Copied.", "success");
  } catch {
    // Browsers offer no clipboard to a page served over plain HTTP.
    getSelection().selectAllChildren(source);
    toast("Selected. Copy it with your keyboard.", "success");
  }
}

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-theme-toggle]")) toggleTheme();
  if (target.closest("[data-copy]")) copy(target);
  if (target.dataset.fill) byId(target.dataset.fill).value = target.textContent;
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});

// data-when="name=value" shows an element only while that control has that value.
function showWhatApplies() {
  for (const element of all("[data-when]")) {
    const [name, wanted] = element.dataset.when.split("=");
    const control = element.closest("form").elements[name];
    const value = control.type === "checkbox" ? (control.checked ? "on" : "off") : control.value;
    // A field that needs correcting is never hidden.
    element.hidden = value !== wanted && !element.querySelector(".error:not(:empty)");
  }
}
document.addEventListener("change", showWhatApplies);
addEventListener("pageshow", showWhatApplies);

// A count is withdrawn as soon as the form that it answers is changed.
document.addEventListener("input", () => byId("counted")?.remove());

// Live regions ask whether they changed: often while someone is looking, and never in a hidden tab.
let lastSeen = Date.now();
let lastPoll = 0;
for (const name of ["pointermove", "keydown", "scroll", "visibilitychange"]) {
  document.addEventListener(name, () => (lastSeen = Date.now()), { passive: true, capture: true });
}
setInterval(() => {
  const pause = Date.now() - lastSeen > 300_000 ? 15_000 : 0;
  if (document.hidden || Date.now() - lastPoll < pause) return;
  lastPoll = Date.now();
  for (const region of all("[hx-trigger=poll]:not(.htmx-request)")) htmx.trigger(region, "poll");
}, 1500);

// A swap keeps what the reader has opened, selected, focused or scrolled to.
let kept = null;
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (!detail.shouldSwap || !detail.target.matches("[hx-trigger=poll]")) return;
  const selection = getSelection();
  if (!selection.isCollapsed && detail.target.contains(selection.anchorNode)) {
    detail.shouldSwap = false;
    return;
  }
  const focused = detail.target.contains(document.activeElement) ? document.activeElement : null;
  kept = {
    id: detail.target.id,
    scroll: detail.target.scrollTop,
    open: all("details[open][id]", detail.target).map((details) => details.id),
    href: focused?.getAttribute("href"),
    summary: focused?.matches("summary") && focused.parentElement.id,
  };
});
document.addEventListener("htmx:afterSwap", () => {
  const region = kept && byId(kept.id);
  if (region) {
    for (const id of kept.open) byId(id)?.setAttribute("open", "");
    const link = all("a", region).find((each) => kept.href && each.getAttribute("href") === kept.href);
    (link || byId(kept.summary)?.firstElementChild)?.focus({ preventScroll: true });
    region.scrollTop = kept.scroll;
  }
  kept = null;
  for (const error of all(".field > .error")) {
    byId(error.id.replace(/_error$/, ""))?.setAttribute("aria-invalid", error.textContent !== "");
  }
});

document.addEventListener("htmx:responseError", ({ detail }) => {
  const isText = detail.xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  toast(isText ? detail.xhr.responseText : "The server could not do that. Reload the page and try again.");
});
document.addEventListener("htmx:sendError", () => toast("The server is not answering."));

document.querySelector("[aria-invalid=true]")?.focus();
const chosen = document.querySelector(".scope-list [aria-current]");
if (chosen) byId("scope-list").scrollTop = chosen.offsetTop - byId("scope-list").clientHeight / 2;

// On a phone the scopes fill the first screen, so a chosen conversation is brought into view.
if (matchMedia("(max-width: 760px)").matches && location.pathname.includes("/c/") && !location.hash) {
  document.querySelector(".detail")?.scrollIntoView();
}
