import type { Locator } from "playwright-core";
import type { Desktop } from "./desktop";

/** Drives the test host's file explorer. */
export class Explorer {
  private constructor(private readonly desktop: Desktop) {}

  static async show(desktop: Desktop): Promise<Explorer> {
    await desktop.page.evaluate(() => window.host.showFileExplorer());
    return new Explorer(desktop);
  }

  getRow(path: string): Locator {
    return this.desktop.page.locator(`.tree-item-self[data-path="${path}"]`);
  }

  async pickMenuItem(path: string, title: string): Promise<void> {
    await this.getRow(path).click({ button: "right" });
    await this.desktop.pick(title);
  }
}
