/* global document, localStorage, MutationObserver, ResizeObserver */

// Says so above whatever is too wide to be seen whole, since a phone shows no scroll bar.
const hints = new ResizeObserver((changes) => {
  for (const { target } of changes) {
    const hinted = target.previousElementSibling?.classList.contains("swipe-hint") ?? false;
    if (hinted === target.scrollWidth > target.clientWidth + 4) continue;
    if (hinted) target.previousElementSibling.remove();
    else {
      target.insertAdjacentHTML("beforebegin", '<div class="swipe-hint">Swipe or scroll sideways for the rest ↔</div>');
      // A state diagram begins at its first state, and its left edge may hold only arrows.
      const start = target.querySelector("img")?.dataset.start;
      if (start) target.scrollLeft = start * target.scrollWidth - target.clientWidth / 2;
    }
  }
});
for (const wide of document.querySelectorAll(".tsd-typography :is(pre, table, p:has(> img))")) hints.observe(wide);

// TypeDoc builds the sidebar with its headings closed. A newcomer should see what is under the first two.
new MutationObserver((_, observer) => {
  const headings = [...document.querySelectorAll("#tsd-nav-container > li > details")].slice(0, 2);
  for (const heading of headings) {
    if (localStorage.getItem(`tsd-accordion-${heading.firstElementChild.dataset.key}`) === null) heading.open = true;
  }
  if (headings.length > 0) observer.disconnect();
}).observe(document.body, { childList: true, subtree: true });
