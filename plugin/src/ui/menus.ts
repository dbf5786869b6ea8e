import type { Menu } from "obsidian";

/** Positions `menu` by `button`, because a keyboard activation has no pointer position. */
export function showMenuBelow(menu: Menu, button: HTMLElement): void {
  const { left, bottom } = button.getBoundingClientRect();
  menu.showAtPosition({ x: left, y: bottom }, button.doc);
}
