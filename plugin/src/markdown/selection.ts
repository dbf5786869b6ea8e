/** Returns the visible text nodes of `roots`, without the parts that every piece of a cut block repeats. */
function listTextNodes(roots: HTMLElement[]): Text[] {
  const nodes: Text[] = [];
  for (const root of roots) {
    const walker = root.doc.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    while (walker.nextNode())
      if (!walker.currentNode.parentElement?.closest(".gbroker-code-bar, .is-continued thead"))
        nodes.push(walker.currentNode as Text);
  }
  return nodes;
}

function joinText(nodes: Text[]): string {
  return nodes.map((node) => node.data).join("");
}

function getTextBefore(nodes: Text[], container: Node, offset: number): string {
  const point = container.doc.createRange();
  point.setStart(container, offset);
  const index = nodes.indexOf(container as Text);
  if (index >= 0) return joinText(nodes.slice(0, index)) + (container as Text).data.slice(0, offset);
  return joinText(nodes.filter((node) => point.comparePoint(node, 0) < 0));
}

/** Finds the end of `textBefore` in `nodes`, from which completed syntax has removed markers such as "**". */
function findPoint(nodes: Text[], textBefore: string): [Node, number] | undefined {
  const text = joinText(nodes);
  let offset = 0;
  for (const character of textBefore) if (text.startsWith(character, offset)) offset += character.length;
  for (const node of nodes) {
    if (offset <= node.length) return [node, offset];
    offset -= node.length;
  }
  return undefined;
}

/**
 * Records a selection that starts or ends in `roots`. The returned function restores it in the elements that have
 * replaced them, if a patch has moved it.
 */
export function saveSelection(roots: HTMLElement[]): ((newRoots: HTMLElement[]) => void) | undefined {
  const selection = roots[0]?.doc.getSelection();
  if (!selection?.anchorNode || !selection.focusNode) return undefined;
  const getPoints = (): [Node | null, number][] => [
    [selection.anchorNode, selection.anchorOffset],
    [selection.focusNode, selection.focusOffset],
  ];
  const isInRoots = (node: Node | null): node is Node => roots.some((root) => root.contains(node));
  const points = getPoints();
  if (!points.some(([node]) => isInRoots(node))) return undefined;
  const oldNodes = listTextNodes(roots);
  const textsBefore = points.map(([node, offset]) => isInRoots(node) && getTextBefore(oldNodes, node, offset));
  return (newRoots) => {
    const [anchor, focus] = getPoints().map(([node, offset], index) => {
      const textBefore = textsBefore[index];
      const isUnmoved = node === points[index]?.[0] && offset === points[index][1];
      if (isUnmoved || typeof textBefore !== "string") return { node, offset, isUnmoved };
      const point = findPoint(listTextNodes(newRoots), textBefore);
      return { node: point?.[0], offset: point?.[1] ?? 0, isUnmoved };
    });
    if (anchor?.node && focus?.node && !(anchor.isUnmoved && focus.isUnmoved))
      selection.setBaseAndExtent(anchor.node, anchor.offset, focus.node, focus.offset);
  };
}
