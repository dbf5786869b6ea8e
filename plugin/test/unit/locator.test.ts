import assert from "node:assert/strict";
import { test } from "node:test";
import { BrokerLocator, type System } from "../../src/broker/locator";

const NAMES = ["gryphon-broker", "gryphon-hook", "gryphon-sandbox"];

function createLocator(system: Partial<System>, files: string[], vaultPath = "/vault", mode = 0o755): BrokerLocator {
  const stat: System["stat"] = (path) =>
    files.some((file) => file.startsWith(path)) ? Promise.resolve({ isFile: () => files.includes(path), mode }) : Promise.reject(new Error("ENOENT"));
  const defaults = { platform: "linux", arch: "x64", env: { HOME: "/home/u" }, getFilePath: () => "" };
  return new BrokerLocator({ ...defaults, stat, realpath: (path) => Promise.resolve(path), runProgram: () => assert.fail("it ran a program"), ...system }, vaultPath, "1.2.3");
}

void test("on Windows, the nested directory of Extract all is found, and a quoted path is accepted", async () => {
  const outer = "C:\\Users\\Zoë\\gryphon-1.2.3-windows-amd64";
  const files = NAMES.map((name) => `${outer}\\gryphon-1.2.3-windows-amd64\\${name}.exe`);
  const locator = createLocator({ platform: "win32", env: { USERPROFILE: "C:\\Users\\Zoë" } }, files, "D:\\Notes", 0o666);
  assert.equal(locator.archiveName, "gryphon-1.2.3-windows-amd64.zip");
  assert.equal((await locator.findProgram("")).program, files[0]);
  assert.equal((await locator.inspectPath(`\ufeff"${outer}"\r\n`)).program, files[0]);
});

void test("on macOS, a quarantined release does not start until its three programs are unblocked", async () => {
  const files = NAMES.map((name) => `/Users/u/gryphon-1.2.3-darwin-arm64/${name}`);
  const quarantined = new Set(files);
  const runProgram: System["runProgram"] = (program, [option, attribute, ...paths]) => {
    assert.deepEqual([program, attribute], ["/usr/bin/xattr", "com.apple.quarantine"]);
    return Promise.resolve(paths.every((path) => (option === "-d" ? quarantined.delete(path) : quarantined.has(path))));
  };
  const locator = createLocator({ platform: "darwin", arch: "arm64", env: { HOME: "/Users/u" }, runProgram }, files);
  assert.equal((await locator.findProgram("")).program, undefined);
  const { program, isQuarantined } = await locator.inspectPath("~/gryphon-1.2.3-darwin-arm64");
  assert.deepEqual([isQuarantined, quarantined.size], [true, 3]);
  await locator.removeQuarantine(program);
  assert.deepEqual([(await locator.findProgram("")).program, quarantined.size], [files[0], 0]);
});

void test("a release in Downloads, or in a vault that is the home directory, never starts unasked", async () => {
  const listFiles = (directory: string): string[] => NAMES.map((name) => `${directory}/gryphon-1.2.3-linux-amd64/${name}`);
  const locator = createLocator({}, listFiles("/home/u/Downloads"));
  assert.equal((await locator.findProgram("")).program, undefined);
  assert.equal((await locator.findRelease())?.needsConfirmation, true);
  assert.equal((await createLocator({}, listFiles("/home/u"), "/home/u").findProgram("")).program, undefined);
  const snap = createLocator({ env: { HOME: "/home/u/snap/obsidian/1", SNAP_REAL_HOME: "/home/u" } }, listFiles("/home/u"));
  assert.equal((await snap.findProgram("")).program, listFiles("/home/u")[0]);
});

void test("an incomplete or non-executable release is explained", async () => {
  const flatpak = createLocator({ env: { HOME: "/home/u", FLATPAK_ID: "md.obsidian.Obsidian" } }, ["/doc/gryphon-broker"]);
  await assert.rejects(flatpak.inspectPath("/doc/gryphon-broker"), /gryphon-hook is missing.*Flatpak/);
  const files = NAMES.map((name) => `/opt/${name}`);
  await assert.rejects(createLocator({}, files, "/vault", 0o644).inspectPath("/opt/"), /is not marked as a program/);
});
