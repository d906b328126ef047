// Small tools for building the page. The user's text enters it only as text nodes.

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

/** An element. `tag` may end in classes, as "p.quiet.small" does. Absent children are skipped. */
export function make(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = Object.assign(document.createElement(name), properties);
  element.classList.add(...classes);
  element.append(...children.filter(Boolean));
  return element;
}

/** A function that runs `work` before the next frame, however often it is called. */
export function oncePerFrame(work) {
  let waiting = false;
  return () => {
    if (waiting) return;
    waiting = true;
    requestAnimationFrame(() => {
      waiting = false;
      work();
    });
  };
}

export const calm = matchMedia("(prefers-reduced-motion: reduce)").matches;

export function reveal(element, block = "start") {
  element.scrollIntoView({ behavior: calm ? "auto" : "smooth", block });
}
