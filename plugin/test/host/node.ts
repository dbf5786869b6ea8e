// The three Node modules that the plugin uses, passed through to the test process.
import { Events } from "obsidian-test-mocks/obsidian";
import type { Machine } from "./bridge";

class Child extends Events {
  readonly stdout = new Events();
  readonly stderr = new Events();
  readonly stdin = {
    on: (): undefined => undefined,
    write: (data: Uint8Array): void => this.enqueueCall(data.length, () => window.machine("write", this.id, new TextDecoder().decode(data))),
    end: (): void => this.enqueueCall(0, () => window.machine("end", this.id)),
  };
  private pendingCalls = Promise.resolve();

  constructor(private readonly id: number) {
    super();
  }

  /** Playwright takes about 30 ms per MB to serialize a call. A pipe does not, so a large call gets a task of its own. */
  private enqueueCall(byteCount: number, sendCall: () => unknown): void {
    this.pendingCalls = this.pendingCalls.then(async () => {
      if (byteCount > 100_000) await sleep(0);
      sendCall();
    });
  }

  kill(): void {
    void window.machine("kill", this.id);
  }
}

export const children = new Map<number, Child>();

async function readStats(path: string): Promise<NonNullable<ReturnType<Machine["stat"]>>> {
  const stats = await window.machine("stat", path);
  if (stats === undefined) throw new Error("ENOENT");
  return stats;
}

export function nodeModules(env: Record<string, string>): Record<string, object> {
  return {
    "node:process": { env, platform: "linux", arch: env.TEST_ARCH ?? "x64" },
    "node:fs/promises": {
      stat: (path: string) => readStats(path).then(({ isFile, mode }) => ({ isFile: () => isFile, mode })),
      realpath: (path: string) => readStats(path).then(({ realPath }) => realPath),
    },
    "node:child_process": {
      spawn(program: string, args: string[], { cwd }: { cwd: string }): Child {
        const id = Math.random();
        const child = new Child(id);
        children.set(id, child);
        void window.machine("spawn", id, program, args, cwd);
        return child;
      },
    },
  };
}
