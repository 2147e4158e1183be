// The core runs here, so that no file and no command can freeze the page.
import {
  type CheckOptions,
  checkCommand,
  init,
  type RecordTrust,
  type Trust,
  verifyBundle,
  verifyRecord,
} from "forestay/wasm";

/** Far above the core's own limits, so that the core rejects any file that this truncates. */
const MAX_FILE_BYTES = 128 << 20;
const MAX_SIGNATURE_BYTES = 1 << 20;

const readBytes = (file: Blob) => file.slice(0, MAX_FILE_BYTES).arrayBuffer();

const jobs = {
  command: (text: string, options: CheckOptions) => checkCommand(text, options),
  bundle: async (file: Blob, signature: Blob | undefined, trust: Trust) =>
    verifyBundle(await readBytes(file), {
      ...trust,
      signature: await signature?.slice(0, MAX_SIGNATURE_BYTES).text(),
    }),
  record: async (file: Blob, trust: RecordTrust) => verifyRecord(await readBytes(file), trust),
};

export type Jobs = typeof jobs;
export type WorkerRequest = { module: WebAssembly.Module; job: keyof Jobs; args: unknown[] };
export type WorkerResponse = { result: unknown } | { error: string };

addEventListener("message", async ({ data: { module, job, args } }: MessageEvent<WorkerRequest>) => {
  try {
    await init(module);
    postMessage({ result: await Reflect.apply(jobs[job], undefined, args) } satisfies WorkerResponse);
  } catch (error) {
    postMessage({ error: error instanceof Error ? error.message : String(error) } satisfies WorkerResponse);
  }
});
