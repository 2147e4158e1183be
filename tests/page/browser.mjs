// Opens the built page from a file URL in headless Chromium, and runs the CLI for comparison.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { launchChromium, ROOT } from "./chromium.mjs";

export const PAGE_PATH = join(ROOT, "npm/page/dist/index.html");
export const getSamplePath = (name) => join(ROOT, `samples/${name}.decision.zip`);

const browser = await launchChromium();

mkdirSync(join(ROOT, ".tools/scratch"), { recursive: true });
export const home = mkdtempSync(join(ROOT, ".tools/scratch/page-"));

after(async () => {
  await browser.close();
  rmSync(home, { recursive: true });
});

export function runForestay(...args) {
  const program = process.env.FORESTAY_BIN ?? join(ROOT, "target/debug/forestay");
  const env = { HOME: home, PATH: "/usr/bin:/bin" };
  const { stdout, stderr } = spawnSync(program, [...args, "--json"], { cwd: home, env, encoding: "utf8" });
  assert.ok(stdout, stderr);
  return JSON.parse(stdout);
}

/** Defines a test that also fails on any network request, page error or CSP violation. */
export function testPage(name, body, { url = () => pathToFileURL(PAGE_PATH).href, ...options } = {}) {
  test(name, async () => {
    const context = await browser.newContext(options);
    const page = await context.newPage();
    const address = url();
    const violations = [];
    context.on("request", (request) => {
      if (request.url() !== address && !/^(blob|data):/.test(request.url())) violations.push(request.url());
    });
    page.on("pageerror", (error) => violations.push(error.message));
    page.on("console", (message) => violations.push(message.text()));
    try {
      await page.goto(address);
      await body(page, violations);
      assert.deepEqual(violations, []);
    } finally {
      await context.close();
    }
  });
}

/** Waits for `cardCount` completed cards, and returns them with their titles. */
export async function waitForCards(page, cardCount) {
  await page.waitForFunction(
    (cardCount) =>
      document.querySelectorAll("#cards > *").length === cardCount &&
      document.querySelectorAll('#cards > [aria-busy="false"]').length === cardCount,
    cardCount,
  );
  return {
    cards: await page.locator("#cards > *").all(),
    titles: await page.locator("#cards .title").allTextContents(),
  };
}

export async function uploadFiles(page, files, cardCount = files.length) {
  await page.setInputFiles("#files", files);
  return waitForCards(page, cardCount);
}

export async function expandDetails(card) {
  const closed = card.locator("details:not([open]) > summary");
  while (await closed.count()) {
    await closed.first().click();
    await card.locator("details[open]:not(:has(> div))").waitFor({ state: "detached" });
  }
}
