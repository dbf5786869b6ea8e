import { type App, parseLinktext } from "obsidian";
import { createIcon } from "../ui/buttons";
import { createLink, decodeAddress, isExternalAddress, renderWikilink, splitWikilink } from "./links";
import { createWidget } from "./widgets";

const MEDIA_EXTENSIONS = [
  ["img", /\.(avif|bmp|gif|jpe?g|png|svg|webp)$/i],
  ["audio", /\.(flac|m4a|mp3|ogg|wav|3gp)$/i],
  ["video", /\.(mkv|mov|mp4|ogv|webm)$/i],
] as const;

type ImageAttributes = { alt: string; width: string | null; height: string | null };

/** Parses "alt", "alt|640" or "640x480". */
function parseLabel(label: string): ImageAttributes {
  const [size = "", width = null, height = null] = /(?:^|\|)\s*(\d+)(?:x(\d+))?\s*$/.exec(label) ?? [];
  return { alt: label.slice(0, label.length - size.length), width, height };
}

function getHost(address: string): string {
  try {
    return /^https?:/i.test(address) ? new URL(address).host : "";
  } catch {
    return ""; // URL.canParse is missing under Obsidian's older installers
  }
}

/** Returns false if `linktext` names no image, audio or video file in the vault. */
function renderVaultMedia(app: App, parent: HTMLElement, linktext: string, label: string): boolean {
  const file = app.metadataCache.getFirstLinkpathDest(parseLinktext(linktext).path, "");
  const [tag] = MEDIA_EXTENSIONS.find(([, pattern]) => pattern.test(file?.name ?? "")) ?? [];
  if (file === null || tag === undefined) return false;
  const { alt, ...size } = parseLabel(label);
  const attr: Record<string, string> =
    tag === "img" ? { alt: alt || file.name } : { controls: "", "aria-label": alt || file.name };
  createWidget(parent, "gbroker-media", `${file.path}|${label}`, (el) => {
    el.createEl(tag, { attr: { ...attr, ...size, src: app.vault.getResourcePath(file) } });
  });
  return true;
}

/** An embedded note or PDF becomes a link. */
export function renderEmbed(app: App, parent: HTMLElement, linkText: string): void {
  if (!renderVaultMedia(app, parent, ...splitWikilink(linkText))) renderWikilink(app, parent, linkText);
}

/** A remote image loads only after a click, because its URL could exfiltrate the content of notes. */
export function renderImage(app: App, parent: HTMLElement, address: string, label: string): void {
  const [host, attributes] = [getHost(address), parseLabel(label)];
  if (host === "") {
    if (isExternalAddress(address) || !renderVaultMedia(app, parent, decodeAddress(address), label))
      createLink(app, parent, address).setText(attributes.alt || decodeAddress(address));
    return;
  }
  createWidget(parent, "gbroker-media", `${address}|${label}`, (el) => {
    const button = el.createEl("button", { cls: "gbroker-remote-image", title: address });
    createIcon(button, "image");
    button.createSpan({ text: `Load ${attributes.alt ? `“${attributes.alt}”` : "image"} from ${host}` });
    button.addEventListener("click", (event) => {
      event.stopPropagation(); // the button may be nested in a link
      button.replaceWith(createEl("img", { attr: { referrerpolicy: "no-referrer", ...attributes, src: address } }));
    });
  });
}
