// Times the entry point of the installed npm package that is named as the argument.
import { readFileSync } from "node:fs";
import { json } from "node:stream/consumers";
import { timeWorkload } from "./passes.mjs";

const request = await json(process.stdin);
const result = timeWorkload(
  await import(process.argv[2]),
  request,
  request.work.file && readFileSync(request.work.file),
);
console.log(JSON.stringify({ ...result, status: readFileSync("/proc/self/status", "utf8") }));
