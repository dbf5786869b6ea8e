/** The broker's error response has the plugin's wording in its data, if that differs from the terminal's. */
export function getErrorMessage(error: unknown): string {
  const text = (error as { data?: { text?: string } } | null | undefined)?.data?.text;
  return text ?? (error instanceof Error ? error.message : String(error));
}

export function ignoreError(): undefined {}
