// Starts the Chromium that is on PATH, headless and with no traffic of its own.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, join } from "node:path";

export const ROOT = join(import.meta.dirname, "../..");
export const requireFromNpm = createRequire(join(ROOT, "npm/package.json"));

export function launchChromium() {
  const executablePath = process.env.PATH.split(delimiter)
    .map((directory) => join(directory, "chromium"))
    .find(existsSync);
  assert.ok(executablePath, "there is no chromium on PATH");
  return requireFromNpm("playwright-core").chromium.launch({
    executablePath,
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--disable-background-networking",
      "--disable-component-update",
    ],
  });
}
