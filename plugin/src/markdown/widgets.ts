/**
 * A widget is an element that changes after it is rendered: a formula, a diagram or an image. Its key determines its
 * content, so streaming keeps a widget for as long as its key is still rendered.
 */
const pendingLoads = new WeakMap<Element, () => void>();

/** `load` runs only if the widget reaches the page, and not for the copies that streaming discards. */
export function createWidget(
  parent: HTMLElement,
  cls: string,
  key: string,
  load: (el: HTMLElement) => void,
): HTMLElement {
  const el = parent.createSpan({ cls, attr: { "data-widget": key } });
  pendingLoads.set(el, () => load(el));
  return el;
}

export function isWidget(node: Node): boolean {
  return node.instanceOf(HTMLElement) && node.hasAttribute("data-widget");
}

export function findWidgets(roots: HTMLElement[]): HTMLElement[] {
  return roots.flatMap((root) => root.findAll("[data-widget]"));
}

/** Loads the new widgets in `roots`, but reuses one of `earlierWidgets` that a change of structure has removed. */
export function loadWidgets(roots: HTMLElement[], earlierWidgets: HTMLElement[]): void {
  const widgets = new Set(findWidgets(roots));
  const removedWidgets = earlierWidgets.filter((widget) => !widgets.has(widget));
  for (const widget of widgets) {
    const load = pendingLoads.get(widget);
    if (load === undefined) continue;
    pendingLoads.delete(widget);
    const index = removedWidgets.findIndex((removed) => removed.dataset.widget === widget.dataset.widget);
    if (index < 0) load();
    else widget.replaceWith(...removedWidgets.splice(index, 1));
  }
}
