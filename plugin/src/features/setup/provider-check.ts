import { getErrorMessage } from "../../base/errors";
import type { BrokerClient } from "../../broker/client";
import { type ProviderCheck, getErrorRemedies } from "../../broker/protocol";

export type CheckMethod = "providers/detect" | "providers/test";

/** Returns a rejected request as a failed check. */
export function runProviderCheck(broker: BrokerClient, method: CheckMethod, id: string): Promise<ProviderCheck> {
  return broker
    .callExtension(method, { id })
    .catch((error: unknown) => ({ ok: false, detail: getErrorMessage(error), remedies: getErrorRemedies(error) }));
}
