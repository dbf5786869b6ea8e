import { isWidget } from "./widgets";

/**
 * Updates the children of `current` to equal those of `target`. Unchanged nodes keep their layout, focus and
 * selection. Attributes are never copied, because a link's handler has captured its address.
 */
export function patchChildren(current: Node, target: Node): void {
  const oldNodes = [...current.childNodes];
  for (const extra of oldNodes.splice(target.childNodes.length)) extra.remove();
  [...target.childNodes].forEach((node, i) => {
    const existing = oldNodes[i];
    if (existing === undefined) current.appendChild(node);
    else if (!existing.isEqualNode(node)) patchNode(existing, node);
  });
}

function patchNode(existing: ChildNode, target: ChildNode): void {
  // The user may have folded or unfolded a callout.
  if (existing.instanceOf(HTMLDetailsElement) && target.instanceOf(HTMLDetailsElement))
    if (existing.dataset.fold === target.dataset.fold) target.open = existing.open;
  if (existing.instanceOf(Text) && target.instanceOf(Text) && target.data.startsWith(existing.data))
    existing.appendData(target.data.slice(existing.length));
  else if (!existing.cloneNode().isEqualNode(target.cloneNode())) existing.replaceWith(target);
  else if (!isWidget(existing)) patchChildren(existing, target);
}
