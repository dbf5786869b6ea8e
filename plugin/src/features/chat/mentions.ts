/** The groups are the embed marker, the link path, and the subpath with the alias. */
const WIKILINK = /(!?)\[\[([^[\]|#\n]+)([^[\]\n]*)\]\]/g;

export function findLinkPaths(text: string): string[] {
  return [...text.matchAll(WIKILINK)].map((match) => (match[2] ?? "").trim());
}

/** Replaces each link whose path isRemoved accepts with that path as plain text. */
export function removeLinks(text: string, isRemoved: (linkPath: string) => boolean): string {
  return text.replace(WIKILINK, (link, _embedMarker: string, linkPath: string) =>
    isRemoved(linkPath.trim()) ? linkPath : link,
  );
}

/** Points the links to the file at oldPath to newPath. */
export function renameLinks(text: string, oldPath: string, newPath: string): string {
  const trimExtension = (path: string): string => path.trim().replace(/\.md$/, "");
  const isSuffixOf = (path: string, linkPath: string): boolean =>
    `/${trimExtension(path)}`.endsWith(`/${trimExtension(linkPath)}`);
  return text.replace(WIKILINK, (link, embedMarker: string, linkPath: string, rest: string) =>
    isSuffixOf(oldPath, linkPath) && !isSuffixOf(newPath, linkPath)
      ? `${embedMarker}[[${trimExtension(newPath)}${rest}]]`
      : link,
  );
}
