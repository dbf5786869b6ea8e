import { ignoreError } from "../base/errors";

/** What BrokerLocator needs from the operating system. */
export interface System {
  platform: string;
  arch: string;
  env: Record<string, string | undefined>;
  stat(path: string): Promise<{ isFile(): boolean; mode: number }>;
  realpath(path: string): Promise<string>;
  /** Resolves with whether the program exited with status 0. */
  runProgram(program: string, args: string[]): Promise<boolean>;
  getFilePath(file: File): string;
}

/** A broker that has passed the checks of `inspectPath`. */
export interface Installation {
  program: string;
  /** macOS refuses to start the programs until `removeQuarantine` is called. */
  isQuarantined: boolean;
}

const PROGRAM_NAMES = ["gryphon-broker", "gryphon-hook", "gryphon-sandbox"];
const XATTR = "/usr/bin/xattr";
const QUARANTINE_ATTRIBUTE = "com.apple.quarantine";
const SYSTEM_NAMES: Record<string, string> = { win32: "windows", darwin: "darwin" };

/** Finds the broker on this device, and checks a location that the user gives. It starts no broker. */
export class BrokerLocator {
  /** The directory in the release archive for this device and this plugin's version. */
  readonly releaseName: string;
  readonly archiveName: string;
  private readonly isWindows: boolean;
  private readonly home: string;

  constructor(
    readonly system: System,
    private readonly vaultPath: string,
    version: string,
  ) {
    const { platform, arch, env } = system;
    this.isWindows = platform === "win32";
    // A confined Snap sets HOME to a directory of its own.
    this.home = (this.isWindows ? env.USERPROFILE : (env.SNAP_REAL_HOME ?? env.HOME)) ?? "";
    this.releaseName = `gryphon-${version}-${SYSTEM_NAMES[platform] ?? "linux"}-${arch === "arm64" ? arch : "amd64"}`;
    this.archiveName = this.releaseName + (this.isWindows ? ".zip" : ".tar.gz");
  }

  /** Returns the broker that may start without a question, and the paths that were tried. */
  async findProgram(configuredPath: string): Promise<{ program?: string; searchedPaths: string[] }> {
    const releasePrograms = this.listReleasePrograms(["", "Applications"]);
    const candidates = [this.expandHome(configuredPath), ...releasePrograms, ...this.listInstalledPrograms()];
    // A relative path could resolve to a file in the vault.
    const searchedPaths = [...new Set(candidates)].filter((path) => this.isAbsolute(path));
    for (const program of searchedPaths) {
      if (!(await this.isFile(program))) continue;
      if (program === candidates[0] || !releasePrograms.includes(program)) return { program, searchedPaths };
      const installation = await this.inspectPath(program).catch(ignoreError);
      if (installation?.isQuarantined === false) return { program, searchedPaths };
    }
    return { searchedPaths };
  }

  /**
   * Returns the unpacked release or else its archive. Other people's files arrive in Downloads and on the desktop,
   * so the user must confirm a result from there.
   */
  async findRelease(): Promise<{ path: string; needsConfirmation: boolean } | undefined> {
    const downloadDirectories = ["Downloads", "Desktop"];
    const ownPaths = this.listReleasePrograms(["", "Applications"]);
    const archives = [...downloadDirectories, ""].map((name) => this.joinPath(this.home, name, this.archiveName));
    for (const path of [...ownPaths, ...this.listReleasePrograms(downloadDirectories), ...archives]) {
      if (this.isAbsolute(path) && (await this.isFile(path)))
        return { path, needsConfirmation: !ownPaths.includes(path) };
    }
    return undefined;
  }

  /** Accepts the broker, another file of its release, or a directory that holds it. Rejects with the cause otherwise. */
  async inspectPath(typedPath: string): Promise<Installation> {
    // Windows' "Copy as path" adds double quotes, and a terminal adds single ones.
    const path = this.expandHome(typedPath.trim().replace(/^(["'])(.*)\1$/, "$2"));
    if (!this.isAbsolute(path))
      throw new Error(`Enter a full path, such as ${this.joinPath(this.home, this.releaseName)}.`);
    const program = await this.resolveProgram(path);
    const realProgram = await this.system.realpath(program);
    const realVault = await this.system.realpath(this.vaultPath);
    if (realProgram.toLowerCase().startsWith(this.joinPath(realVault, "*").slice(0, -1).toLowerCase()))
      throw new Error(
        "The helper app is inside this vault, where a sync or a model could replace it. Move it out of the vault.",
      );
    const programs = this.listSiblingPrograms(realProgram);
    for (const sibling of programs) await this.checkExecutable(sibling);
    return { program, isQuarantined: (await this.listQuarantined(programs)).length > 0 };
  }

  /** Lets macOS start the release's unsigned programs. Only the user's explicit consent may lead here. */
  async removeQuarantine(program: string): Promise<void> {
    const programs = await this.listQuarantined(this.listSiblingPrograms(await this.system.realpath(program)));
    if (programs.length > 0 && !(await this.system.runProgram(XATTR, ["-d", QUARANTINE_ATTRIBUTE, ...programs])))
      throw new Error(
        "macOS did not let Gryphon unblock the helper app. Move its folder into your home folder and try again.",
      );
  }

  private async resolveProgram(path: string): Promise<string> {
    const stats = await this.system.stat(path).catch(ignoreError);
    if (stats === undefined) throw new Error(`There is no file or folder at ${path}.${this.getConfinementHint()}`);
    if (stats.isFile() && /\.(zip|tar|gz|tgz)$/i.test(path))
      throw new Error(`${path} is still packed. Unpack it, and use the folder that comes out.`);
    if (stats.isFile() && /[/\\]gryphon-broker[^/\\]*$/i.test(path)) return path;
    const directory = stats.isFile() ? getDirectory(path) : path;
    for (const subdirectory of ["", this.releaseName, "bin"]) {
      const program = this.getProgramPath(this.joinPath(directory, subdirectory));
      if (await this.isFile(program)) return program;
    }
    throw new Error(
      `The folder ${directory} does not contain gryphon-broker. Choose the folder that came out of ${this.archiveName}.`,
    );
  }

  private async checkExecutable(program: string): Promise<void> {
    const stats = await this.system.stat(program).catch(ignoreError);
    if (stats?.isFile() !== true)
      throw new Error(
        `${program} is missing. Unpack the whole archive, and keep its files together.${this.getConfinementHint()}`,
      );
    if (!this.isWindows && (stats.mode & 0o111) === 0)
      throw new Error(`${program} is not marked as a program. Unpack the archive again, in your home folder.`);
  }

  private async listQuarantined(programs: string[]): Promise<string[]> {
    if (this.system.platform !== "darwin") return [];
    const flags = await Promise.all(
      programs.map((path) => this.system.runProgram(XATTR, ["-p", QUARANTINE_ATTRIBUTE, path])),
    );
    return programs.filter((_path, index) => flags[index]);
  }

  private getConfinementHint(): string {
    const { FLATPAK_ID, SNAP_NAME } = this.system.env;
    if (!FLATPAK_ID && !SNAP_NAME) return "";
    return ` Obsidian runs as a ${FLATPAK_ID ? "Flatpak" : "Snap"} and may not see every folder, so keep the helper app in your home folder.`;
  }

  /** Windows' "Extract all" puts the archive's directory inside another of the same name. */
  private listReleasePrograms(homeSubdirectories: string[]): string[] {
    return homeSubdirectories
      .map((name) => this.joinPath(this.home, name, this.releaseName))
      .flatMap((directory) => (this.isWindows ? [directory, this.joinPath(directory, this.releaseName)] : [directory]))
      .map((directory) => this.getProgramPath(directory));
  }

  // An app started from a dock or a menu does not get the shell's PATH.
  private listInstalledPrograms(): string[] {
    const { home, isWindows } = this;
    const { PATH = "", LOCALAPPDATA = "" } = this.system.env;
    const defaultDirectories = isWindows
      ? [`${LOCALAPPDATA}\\Programs\\Gryphon`, `${home}\\.local\\bin`, `${home}\\go\\bin`]
      : [`${home}/.local/bin`, `${home}/go/bin`, `${home}/bin`, "/opt/homebrew/bin", "/usr/local/bin", "/usr/bin"];
    const directories = [...PATH.split(isWindows ? ";" : ":"), ...defaultDirectories];
    return directories.filter(Boolean).map((directory) => this.getProgramPath(directory));
  }

  private listSiblingPrograms(program: string): string[] {
    return [program, ...PROGRAM_NAMES.slice(1).map((name) => this.getProgramPath(getDirectory(program), name))];
  }

  private getProgramPath(directory: string, name = "gryphon-broker"): string {
    return this.joinPath(directory, this.isWindows ? `${name}.exe` : name);
  }

  private joinPath(directory: string, ...names: string[]): string {
    return [directory.replace(/[/\\]+$/, ""), ...names.filter(Boolean)].join(this.isWindows ? "\\" : "/");
  }

  private expandHome(path: string): string {
    return path.replace(/^~(?=$|[/\\])/, () => this.home);
  }

  private isAbsolute(path: string): boolean {
    return (this.isWindows ? /^([a-z]:[/\\]|\\\\)/i : /^\//).test(path);
  }

  private async isFile(path: string): Promise<boolean> {
    return (await this.system.stat(path).catch(ignoreError))?.isFile() === true;
  }
}

function getDirectory(path: string): string {
  return path.replace(/[/\\][^/\\]*$/, "");
}
