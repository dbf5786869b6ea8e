/** The address of the release page, which build.ts takes from the environment. Empty in a local build. */
declare const RELEASES_URL: string;
