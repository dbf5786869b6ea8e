// Stands in for the global Mermaid object that Obsidian bundles. As in Mermaid's output, the label is HTML and not XML.
const mermaid = {
  parse: (source: string): Promise<object> => (source.startsWith("graph") ? Promise.resolve({}) : Promise.reject(new Error("No diagram type detected"))),
  render: (id: string): Promise<{ svg: string }> =>
    Promise.resolve({
      svg: `<svg id="${id}" width="100%" viewBox="0 0 160 60"><rect width="160" height="60" fill="#ececff"/><foreignObject width="160" height="60"><div>A&nbsp;test<br>diagram</div></foreignObject></svg>`,
    }),
};
Object.assign(window, { mermaid });

export function loadMermaid(): Promise<unknown> {
  return Promise.resolve(Reflect.get(window, "mermaid"));
}
