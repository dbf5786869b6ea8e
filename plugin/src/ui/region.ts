/** An element whose content is rebuilt only when its dependencies change. */
export class Region {
  private lastDependencies: unknown[] | undefined;

  constructor(readonly el: HTMLElement) {}

  /** Compares `dependencies` by identity, and restores the focus to the control at the same index. */
  renderIfChanged(dependencies: unknown[], buildContent: (el: HTMLElement) => void): void {
    const { el, lastDependencies } = this;
    if (
      lastDependencies?.length === dependencies.length &&
      dependencies.every((dependency, i) => dependency === lastDependencies[i])
    )
      return;
    this.lastDependencies = dependencies;
    const listControls = (): HTMLElement[] => el.findAll("button, input, select, textarea, summary, [role=switch]");
    const focusedIndex = listControls().findIndex((control) => control === el.doc.activeElement);
    el.empty();
    buildContent(el);
    listControls()[focusedIndex]?.focus({ preventScroll: true });
  }
}
