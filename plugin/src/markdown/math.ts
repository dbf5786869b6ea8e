import { finishRenderMath, loadMathJax, renderMath } from "obsidian";
import { showErrorOnReject } from "../ui/errors";
import { createWidget } from "./widgets";

// These commands can load a URL through a style or a link, or define macros that affect the formulas of notes.
const UNSAFE_COMMANDS =
  /\\(style|bbox|class|cssId|href|require|mmlToken|unicode|data|enclose|[bx]?cancel|f?colorbox|(text|define)?color|[gex]?def|let|(re)?new(?!line)\w+|Declare\w+)|url\s*\(/i;
/** The uses of those commands whose options are plain words, lengths and colors. */
const PLAIN_COMMANDS =
  /\\((text)?color(box)?\{#?\w+\}|fcolorbox\{#?\w+\}\{#?\w+\}|bbox(\[[\w\s:;,.#-]*\])?\{|[bx]?cancel\{|require\{(mhchem|cancel)\})/g;

export function renderFormula(parent: HTMLElement, source: string, isDisplay: boolean): void {
  const cls = isDisplay ? "math math-block" : "math math-inline";
  const typesetFormula = async (el: HTMLElement): Promise<void> => {
    if (UNSAFE_COMMANDS.test(source.replace(PLAIN_COMMANDS, " "))) return;
    await loadMathJax();
    el.replaceChildren(renderMath(source, isDisplay));
    await finishRenderMath();
  };
  const widget = createWidget(parent, cls, `${cls} ${source}`, (el) => showErrorOnReject(typesetFormula(el)));
  widget.createEl("code", { text: source });
}
