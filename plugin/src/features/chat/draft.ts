import type { ContentBlock, PromptRequest } from "@agentclientprotocol/sdk";
import type { PromptMeta, PromptSource } from "../../broker/protocol";
import { renameLinks } from "./mentions";

export interface Image {
  mimeType: string;
  /** Base64. */
  data: string;
}

/** An unsent prompt. Its keys are a stored format. `notes` has the vault paths of dropped notes. */
export interface Draft {
  text: string;
  notes: string[];
  /** Mentioned notes whose name a wikilink cannot express. Each is attached only while its link is in `text`. */
  mentions?: { path: string; link: string }[];
  images: Image[];
  activeNote?: string;
  selection?: { path: string; text: string };
  /** The stored prompt whose attachments are sent again. */
  source?: PromptSource;
}

// The broker rejects a message over its size limit. A draft that exceeds MAX_BYTES stays in the input.
const MAX_BYTES = 9 * 2 ** 20;

export function createDraft(text = ""): Draft {
  return { text, notes: [], images: [] };
}

export function isEmpty(draft: Draft): boolean {
  return draft.text.trim() === "" && draft.images.length === 0;
}

export function isCommand(draft: Draft): boolean {
  return draft.text.startsWith("/");
}

export function isTooLarge(draft: Draft): boolean {
  return new Blob([JSON.stringify(draft)]).size > MAX_BYTES;
}

export function joinDrafts(first: Draft, second: Draft): Draft {
  return {
    text: [first.text, second.text].filter(Boolean).join("\n\n"),
    notes: [...new Set([...first.notes, ...second.notes])],
    mentions: [...(first.mentions ?? []), ...(second.mentions ?? [])],
    images: [...first.images, ...second.images],
  };
}

/** Replaces the references to `oldPath` in `draft`, and returns whether there were any. */
export function renameNote(draft: Draft, oldPath: string, newPath: string): boolean {
  const serialize = (): string => JSON.stringify({ ...draft, images: [] });
  const previous = serialize();
  draft.notes = draft.notes.map((path) => (path === oldPath ? newPath : path));
  draft.mentions = draft.mentions?.map((mention) =>
    mention.path === oldPath ? { ...mention, path: newPath } : mention,
  );
  draft.text = renameLinks(draft.text, oldPath, newPath);
  if (draft.activeNote === oldPath) draft.activeNote = newPath;
  return serialize() !== previous;
}

/** Returns the paths of the notes that the broker cannot find from the text. */
export function getAttachedPaths({ text, notes, mentions = [] }: Draft): string[] {
  return [...new Set([...notes, ...mentions.filter(({ link }) => text.includes(link)).map(({ path }) => path)])];
}

export function buildPromptRequest(sessionId: string, draft: Draft, requestId?: string): PromptRequest {
  const { text, images, activeNote, selection, source } = draft;
  const prompt: ContentBlock[] = [
    { type: "text", text },
    ...getAttachedPaths(draft).map((path): ContentBlock => ({
      type: "resource_link",
      name: path,
      uri: path.split("/").map(encodeURIComponent).join("/"),
    })),
    ...images.map((image): ContentBlock => ({ type: "image", ...image })),
  ];
  const gryphon: PromptMeta = { activeNote, selection, source, requestId, pauseQueue: true };
  return { sessionId, prompt, _meta: { gryphon } };
}
