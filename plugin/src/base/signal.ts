/** A change notification without a payload. Listeners read the new state themselves. */
export class Signal {
  private readonly listeners = new Set<() => void>();

  /** Returns a function that removes `listener`. */
  addListener(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  notifyListeners(): void {
    for (const listener of [...this.listeners]) listener();
  }
}
