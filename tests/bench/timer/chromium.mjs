// Times `forestay/wasm` in headless Chromium. The argument is the installed package's dist directory.
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { launchChromium } from "../../page/chromium.mjs";

const request = await json(process.stdin);
const routeFiles = { "/passes.mjs": join(import.meta.dirname, "passes.mjs"), "/data": request.work.file };
const browser = await launchChromium();
const page = await browser.newPage();
// Every request is served from disk. A cross-origin isolated page has a higher timer resolution.
const headers = {
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Embedder-Policy": "require-corp",
};
await page.route("**/*", (route) => {
  const { pathname } = new URL(route.request().url());
  if (pathname === "/") return route.fulfill({ headers, contentType: "text/html", body: "" });
  return route.fulfill({ path: routeFiles[pathname] ?? join(process.argv[2], pathname) });
});
await page.goto("http://localhost/");
const result = await page.evaluate(async (request) => {
  const [forestay, { timeWorkload }] = await Promise.all([import("/browser.mjs"), import("/passes.mjs")]);
  await (["fingerprint", "diff"].includes(request.work.function) ? forestay.initWhole() : forestay.init());
  return timeWorkload(forestay, request, request.work.file && (await (await fetch("/data")).arrayBuffer()));
}, request);
await browser.close();
console.log(JSON.stringify(result));
