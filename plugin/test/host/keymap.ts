// Obsidian's keymap, which sees a key before the focused element does.

type KeyListener = (event: KeyboardEvent) => unknown;

export class Scope {
  private readonly handlers: { modifiers: string[] | null; key: string; listener: KeyListener }[] = [];

  constructor(private readonly parent?: Scope) {}

  register(modifiers: string[] | null, key: string, listener: KeyListener): void {
    this.handlers.push({ modifiers, key, listener });
  }

  /** Runs the first matching listener of this scope, or else of its parent. A result of false consumes `event`. */
  handleKey(event: KeyboardEvent): void {
    const pressed = Object.entries({ Alt: event.altKey, Mod: event.ctrlKey || event.metaKey, Shift: event.shiftKey }).flatMap(([name, isDown]) => (isDown ? [name] : []));
    const handler = this.handlers.find(({ modifiers, key }) => key.toLowerCase() === event.key.toLowerCase() && (modifiers === null || modifiers.toSorted().join() === pressed.join()));
    if (handler === undefined) return this.parent?.handleKey(event);
    if (handler.listener(event) !== false) return;
    event.preventDefault();
    event.stopPropagation();
  }
}

export class ScopeStack {
  scopes: Scope[] = [];

  constructor(private readonly rootScope: Scope) {
    this.listenToWindow(window);
  }

  listenToWindow(win: Window): void {
    win.addEventListener("keydown", (event) => (this.scopes.at(-1) ?? this.rootScope).handleKey(event), true);
  }

  pushScope(scope: Scope): void {
    this.scopes.push(scope);
  }

  popScope(scope: Scope): void {
    this.scopes = this.scopes.filter((other) => other !== scope);
  }
}
