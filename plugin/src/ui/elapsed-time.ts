const SILENCE_HINT_DELAY_MS = 20_000;

/** Formats the time since `startTime`, a value of Date.now(). The result is empty for the first two seconds. */
export function formatElapsedTime(startTime: number): string {
  const seconds = Math.floor((Date.now() - startTime) / 1000);
  if (seconds < 2) return "";
  return seconds < 60 ? `${seconds} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

/** Returns a hint if the provider has sent nothing for a long time since `lastUpdateTime`, and otherwise "". */
export function describeSilence(lastUpdateTime: number): string {
  if (Date.now() - lastUpdateTime < SILENCE_HINT_DELAY_MS) return "";
  return "The model has sent nothing for a while. It may be thinking, overloaded or unreachable. You can wait, or stop and try again.";
}
