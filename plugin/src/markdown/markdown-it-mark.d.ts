declare module "markdown-it-mark" {
  export default function addMarkRule(markdown: unknown): void;
}
