/**
 * Navigates the recent prompts with ArrowUp and ArrowDown, when the caret is at
 * the start or the end of the input. Offset 0 is the text that was being typed,
 * and offset 1 is the latest prompt.
 */
export class PromptHistory {
  private offset = 0;
  /** The input's text by offset, so that an edit survives further navigation. */
  private texts = new Map<number, string>();

  /** The text that was being typed, while the input shows a recent prompt. */
  get stashedText(): string {
    return this.offset === 0 ? "" : (this.texts.get(0) ?? "");
  }

  resetNavigation(): void {
    this.offset = 0;
    this.texts.clear();
  }

  handleKey(key: string, input: HTMLTextAreaElement, prompts: string[]): boolean {
    const isUp = key === "ArrowUp" && input.selectionEnd === 0 && this.offset < prompts.length;
    const isDown = key === "ArrowDown" && input.selectionStart === input.value.length && this.offset > 0;
    if (!isUp && !isDown) return false;
    this.texts.set(this.offset, input.value);
    this.offset += isUp ? 1 : -1;
    input.value = this.texts.get(this.offset) ?? prompts.at(-this.offset) ?? "";
    const caret = isUp ? 0 : input.value.length;
    input.setSelectionRange(caret, caret);
    return true;
  }
}
