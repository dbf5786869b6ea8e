/** Renders an item's new content until `deadline`, and returns whether the element is up to date. */
export type MessageUpdater = (isStreaming: boolean, deadline: number) => boolean;
