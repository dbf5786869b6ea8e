import type { AdvisedMessage, Remedy } from "./protocol.gen";

// Gryphon's extensions of the Agent Client Protocol. docs/reference/acp.md describes them.
export * from "./protocol.gen";

export function getMeta<T>(message: { _meta?: Record<string, unknown> | null } | null | undefined): T | undefined {
  return message?._meta?.gryphon as T | undefined;
}

export function getErrorRemedies(error: unknown): Remedy[] {
  return (error as { data?: Partial<AdvisedMessage> } | null | undefined)?.data?.remedies ?? [];
}
