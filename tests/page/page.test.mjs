import assert from "node:assert/strict";
import { once } from "node:events";
import { copyFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import {
  expandDetails,
  getSamplePath,
  home,
  PAGE_PATH,
  runForestay,
  testPage,
  uploadFiles,
  waitForCards,
} from "./browser.mjs";
import { ROOT, requireFromNpm } from "./chromium.mjs";

const { unzipSync, zipSync } = requireFromNpm("fflate");
const OTHER_KEY = "d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a";
const UNSIGNED = ["sbom.cdx.json", "sbom.minimal.json", "summary.md"];
const getTone = async (card) => (await card.getAttribute("class")).split(" ")[1];
const makeFile = (name, bytes) => ({
  name,
  mimeType: "application/octet-stream",
  buffer: Buffer.from(bytes),
});
const assertContainsText = async (card, ...texts) => {
  const actualText = (await card.innerText()).toLowerCase();
  for (const text of texts)
    assert.ok(actualText.includes(text.toLowerCase()), `no "${text}" in:\n${actualText}`);
};

function writeEditedBundle(name, member, change) {
  const members = unzipSync(readFileSync(getSamplePath(name)));
  const path = join(home, "edited.decision.zip");
  writeFileSync(
    path,
    zipSync({ ...members, [member]: Buffer.from(change(Buffer.from(members[member]).toString())) }),
  );
  return path;
}

testPage("reports for valid, contradicted and tampered bundles match the CLI", async (page) => {
  const forged = writeEditedBundle("failed", "decision.json", (text) =>
    text.replaceAll('"contradicted"', '"supported"'),
  );
  const files = [getSamplePath("passed"), getSamplePath("failed"), forged];
  const { cards, titles } = await uploadFiles(page, files);
  assert.deepEqual(titles, ["Supported", "Contradicted", "Refused"]);
  assert.deepEqual(await Promise.all(cards.map(getTone)), ["good", "warning", "bad"]);
  assert.equal(await page.innerText("#summary"), "1 passed, 1 did not pass, 1 refused");
  assert.equal(page.workers().length, 1);
  for (const index of [0, 1]) {
    const report = runForestay("verify", files[index]);
    const checks = [report, ...report.parts].flatMap((part) => part.checks);
    await expandDetails(cards[index]);
    assert.equal(await cards[index].locator(".checks li").count(), checks.length);
    await assertContainsText(cards[index], report.claim_type, report.case_id, report.policy_sha256);
    await assertContainsText(
      cards[index],
      ...checks.map((check) => check.detail),
      ...report.artifacts.map(({ sha256 }) => sha256),
    );
  }
  const { refusal } = runForestay("verify", forged);
  await assertContainsText(cards[2], refusal.cause, refusal.remedy);
});

testPage("the samples, a drop and the remove buttons work", async (page) => {
  for (const [index, name] of ["Passed", "Failed", "Tampered"].entries()) {
    await page.getByRole("button", { name, exact: true }).click();
    await waitForCards(page, index + 1);
  }
  const { cards, titles } = await waitForCards(page, 3);
  assert.deepEqual(titles, ["Refused", "Contradicted", "Supported"]);
  await assertContainsText(cards[0], "grade");
  await page.getByLabel("Remove failed.decision.zip").click();
  assert.deepEqual((await waitForCards(page, 2)).titles, ["Refused", "Supported"]);
  await page.getByText("Clear all").click();
  await page.getByRole("tab", { name: "Check" }).click();
  const dataTransfer = await page.evaluateHandle(
    (bytes) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([new Uint8Array(bytes)], "no-extension"));
      return transfer;
    },
    [...readFileSync(getSamplePath("passed"))],
  );
  await page.dispatchEvent("body", "drop", { dataTransfer });
  await assertContainsText((await waitForCards(page, 1)).cards[0], "Supported");
  assert.ok(await page.isVisible("#cards"));
});

testPage("each pin applies to the files that are already loaded", async (page) => {
  const report = runForestay("verify", getSamplePath("failed"));
  const [card] = (await uploadFiles(page, [getSamplePath("failed")])).cards;
  await page.getByLabel("Contradicted").check();
  await waitForCards(page, 1);
  assert.equal(await getTone(card), "good");
  const pins = {
    "Claim types": report.claim_type,
    Cases: report.case_id,
    "Policy digests": report.policy_sha256,
  };
  for (const [label, correctValue] of Object.entries(pins)) {
    await page.getByLabel(label).fill("other");
    assert.deepEqual((await waitForCards(page, 1)).titles, ["Refused"]);
    await page.getByLabel(label).fill(`other\n ${correctValue} \n`);
    assert.deepEqual((await waitForCards(page, 1)).titles, ["Contradicted"]);
  }
  assert.equal(await card.getByText("pinned", { exact: true }).count(), 3);
});

testPage("a signer is trusted only by a key that the user entered", async (page) => {
  const bundle = join(home, "signed.decision.zip");
  copyFileSync(getSamplePath("passed"), bundle);
  const { public_key } = runForestay("sign", bundle);
  assert.deepEqual((await uploadFiles(page, [`${bundle}.dsse.json`])).titles, ["Signature"]);
  await page.setInputFiles("#files", [bundle, getSamplePath("passed")]);
  const [signed, unsigned] = (await waitForCards(page, 2)).cards;
  await assertContainsText(signed, public_key, "not trusted");
  for (const [keys, titles] of [
    [OTHER_KEY, ["Refused", "Refused"]],
    [`${public_key}\nabc`, ["Not checked", "Not checked"]],
    [`${OTHER_KEY}\n${public_key}`, ["Supported", "Refused"]],
  ]) {
    await page.getByLabel("Trusted keys").fill(keys);
    assert.deepEqual((await waitForCards(page, 2)).titles, titles);
  }
  assert.equal(await signed.getByText("trusted", { exact: true }).count(), 1);
  await assertContainsText(unsigned, "not signed");
  const renamed = ["", ".dsse.json"].map((suffix) =>
    makeFile(`run.proof${suffix}`, readFileSync(bundle + suffix)),
  );
  await assertContainsText((await uploadFiles(page, renamed, 3)).cards[0], "Supported", public_key);
  await page.getByLabel("Trusted keys").fill("abc");
  await waitForCards(page, 3);
  assert.equal(await page.innerText("#summary"), "3 not checked");
});

testPage("a record that is checked only against its own key is never trusted", async (page) => {
  const directory = join(home, "records");
  const { public_key } = runForestay("attest", "--host", "claude-code", "--out", directory);
  runForestay("sbom", "--host", "claude-code", "--sign", "--commit", "a".repeat(40), "--out", directory);
  const files = readdirSync(directory)
    .filter((name) => !UNSIGNED.includes(name))
    .map((name) => join(directory, name));
  const countCardsTitled = async (title) =>
    (await waitForCards(page, files.length)).titles.filter((candidate) => candidate === title).length;
  await uploadFiles(page, files);
  const recordCount = await countCardsTitled("Not trusted");
  assert.equal(recordCount, 4);
  assert.equal(await page.locator("#cards .good").count(), 0);
  assert.equal(await countCardsTitled("Refused"), 0);
  await page.getByLabel("Trusted keys").fill(OTHER_KEY);
  assert.equal(await countCardsTitled("Refused"), recordCount);
  await page.getByLabel("Trusted keys").fill(public_key);
  assert.equal(await countCardsTitled("Trusted"), recordCount);

  await page.getByText("Clear all").click();
  const trace = JSON.parse(readFileSync(join(directory, "trace.json"), "utf8"));
  const { cards, titles } = await uploadFiles(page, [
    makeFile("trace.json", JSON.stringify({ ...trace, iat: trace.iat - 1 })),
  ]);
  assert.deepEqual(titles, ["Refused"]);
  await assertContainsText(cards[0], "edited");
});

testPage("untrusted text is escaped, and invalid files show a cause", async (page) => {
  const markup = "<img src=x onerror=alert(1)>";
  const path = writeEditedBundle("passed", "case.json", (text) =>
    text.replace("tide-table-interpolation", markup),
  );
  const files = [
    makeFile(`${markup}\u202e.zip`, readFileSync(path)),
    makeFile("empty.zip", ""),
    makeFile("notes.txt", "hello"),
  ];
  const { cards, titles } = await uploadFiles(page, files);
  assert.deepEqual(titles, ["Refused", "Refused", "Refused"]);
  assert.equal(await cards[0].locator(".name").innerText(), `${markup}\\u{202e}.zip`);
  await assertContainsText(cards[0].locator(".body"), markup);
  await assertContainsText(cards[2], "not a signed record");
  assert.equal(await page.locator("main img").count(), 0);
});

testPage("the page's policy forbids markup and requests", async (page, violations) => {
  await assert.rejects(
    page.evaluate(() => document.body.insertAdjacentHTML("beforeend", "<b>")),
    /TrustedHTML/,
  );
  await assert.rejects(page.evaluate(() => fetch("data:,x")));
  violations.length = 0;
});

testPage("verdicts for typed commands match the CLI", async (page) => {
  await page.getByRole("tab", { name: "Check" }).click();
  const waitForVerdict = () => page.waitForSelector('#verdict[aria-busy="false"]', { state: "attached" });
  await page.locator("#command").pressSequentially("git reset --hard");
  await waitForVerdict();
  assert.equal(await page.innerText("#verdict .title"), "Ask");

  const cases = readFileSync(join(ROOT, "tests/cases/guard.jsonl"), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const seen = new Set();
  for (const { shell, input } of cases.filter(({ kind }, index) => kind === "command" && index % 7 === 0)) {
    await page.check(`[name=shell][value=${shell}]`);
    await page.fill("#command", input);
    await waitForVerdict();
    const cwd = await page.innerText("#cwd");
    const directoryOptions = ["--cwd", cwd, "--home", cwd.slice(0, -"/project".length)];
    const verdict = runForestay("check", "--shell", shell, ...directoryOptions, input);
    assert.equal((await page.innerText("#verdict .title")).toLowerCase(), verdict.decision, input);
    await assertContainsText(page.locator("#verdict"), ...verdict.findings.map(({ rule }) => rule));
    seen.add(shell).add(verdict.decision);
  }
  assert.equal(seen.size, 6);
  await page.fill("#command", "");
  await waitForVerdict();
  assert.equal(await page.innerText("#verdict"), "");
});

testPage("the keyboard alone reaches both tabs, the files and a sample", async (page) => {
  const pressKeys = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  const chooser = page.waitForEvent("filechooser");
  await pressKeys("Tab", "ArrowRight");
  assert.ok(await page.isVisible("#command"));
  await pressKeys("Home", "Tab", "Enter");
  await chooser;
  await pressKeys("Tab", "Enter");
  assert.deepEqual((await waitForCards(page, 1)).titles, ["Supported"]);
});

testPage(
  "the layout fits a 320 px viewport",
  async (page) => {
    const { cards } = await uploadFiles(page, [
      makeFile(`${"long".repeat(40)}.zip`, readFileSync(getSamplePath("failed"))),
    ]);
    await expandDetails(cards[0]);
    await page.getByText("What you accept").click();
    const getWidth = () => page.evaluate(() => document.documentElement.scrollWidth);
    assert.ok((await getWidth()) <= 320);
    await page.getByRole("tab", { name: "Check" }).click();
    await page.locator("#examples button").nth(3).click();
    await page.waitForSelector("#verdict .finding");
    assert.ok((await getWidth()) <= 320);
  },
  { viewport: { width: 320, height: 640 }, colorScheme: "dark" },
);

const server = createServer((_, response) =>
  response.setHeader("content-type", "text/html").end(readFileSync(PAGE_PATH)),
);
await once(server.listen(0, "127.0.0.1").unref(), "listening");

testPage(
  "the page works when served over HTTP",
  async (page) =>
    assert.deepEqual((await uploadFiles(page, [getSamplePath("passed")])).titles, ["Supported"]),
  { url: () => `http://127.0.0.1:${server.address().port}/` },
);
