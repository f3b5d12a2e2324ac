/* global document, Event, location */

// Fills the search dialog. TypeDoc opens it, on `/` and Ctrl+K too, and moves through its list with the arrow keys.
import { searcherOf } from "./engine.ts";

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function start() {
  const [dialog, input, list, status] = ["", "-input", "-results", "-status"].map((part) =>
    document.getElementById(`tsd-search${part}`),
  );
  const { base } = document.documentElement.dataset;
  let loading;

  /** The index is large, so it is loaded only once the dialog is used. */
  const load = () =>
    (loading ??= new Promise((onload, onerror) => {
      document.head.append(element("script", { src: `${base}assets/search-index.js`, onload, onerror }));
    }).then(() => searcherOf(globalThis.searchIndex)));

  function optionFor({ url, within, title, excerpt }, place) {
    const words = excerpt.map((part, index) => (index % 2 ? element("mark", {}, part) : part));
    const link = element(
      "a",
      { href: base + url, tabIndex: -1 },
      element("span", {}, element("strong", {}, title), " ", element("span", { className: "parent" }, within)),
      element("small", {}, ...words),
    );
    return element("li", { id: `hit-${place}`, role: "option", ariaSelected: String(place === 0) }, link);
  }

  async function show() {
    const search = await load().catch(() => (loading = undefined));
    const hits = search?.(input.value) ?? [];
    list.replaceChildren(...hits.map(optionFor));
    list.scrollTop = 0;
    input.setAttribute("aria-activedescendant", list.firstElementChild?.id ?? "");
    const isEmpty = hits.length === 0 && input.value.trim() !== "";
    status.textContent = !search ? "The index did not load." : isEmpty ? `Nothing matches “${input.value}”.` : "";
  }

  input.addEventListener("focus", () => loading ?? show());
  input.addEventListener("input", show);
  input.addEventListener("keydown", async ({ key, isComposing }) => {
    // TypeDoc follows the selected hit. There is none while the index loads, or once the caret has been moved.
    if (key !== "Enter" || isComposing || input.getAttribute("aria-activedescendant")) return;
    await show();
    list.querySelector("a")?.click();
  });
  list.addEventListener("click", ({ target, ctrlKey, metaKey, shiftKey }) => {
    const link = target.closest("a");
    if (!link || ctrlKey || metaKey || shiftKey) return;
    // A hit in this page loads nothing anew. Closing gives the focus back, so it is then moved to the hit.
    const land = () => {
      const place = document.querySelector(":target") ?? document.querySelector(".col-content");
      place.tabIndex = -1;
      place.focus({ preventScroll: true });
    };
    if (link.pathname === location.pathname) dialog.addEventListener("close", land, { once: true });
    dialog.dispatchEvent(new Event("cancel"));
  });
  if (dialog.open) void show();
}

if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", start);
else start();
