// Starts a worker, and sends it one job at a time.
import type { Jobs, WorkerRequest, WorkerResponse } from "./worker.js";

export function decompressBase64(base64: string): Promise<ArrayBuffer> {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
}

const compiledModule = Promise.resolve(WASM).then(decompressBase64).then(WebAssembly.compile);
const workerUrl = URL.createObjectURL(new Blob([WORKER], { type: "text/javascript" }));
// The only Trusted Types policy that the CSP permits. It can produce only `workerUrl`.
const policy = globalThis.trustedTypes?.createPolicy("worker", { createScriptURL: (_: string) => workerUrl });

export class WorkerClient {
  #worker: Worker | undefined;
  #queueTail: Promise<unknown> = Promise.resolve();

  /** Resolves to undefined once `isCurrent` returns false. A job that is already stale is not started. */
  runJob<Job extends keyof Jobs>(isCurrent: () => boolean, job: Job, ...args: Parameters<Jobs[Job]>) {
    const pendingJob = this.#queueTail.then(async () => {
      const module = await compiledModule;
      const response = isCurrent() ? await this.#sendRequest({ module, job, args }) : undefined;
      if (!response || !isCurrent()) return undefined;
      if ("error" in response) throw new Error(response.error);
      return response.result as Awaited<ReturnType<Jobs[Job]>>;
    });
    this.#queueTail = pendingJob.catch(() => {});
    return pendingJob;
  }

  #sendRequest(request: WorkerRequest): Promise<WorkerResponse> {
    this.#worker ??= new Worker(policy?.createScriptURL("") ?? workerUrl);
    const worker = this.#worker;
    return new Promise((resolve) => {
      worker.onmessage = ({ data }: MessageEvent<WorkerResponse>) => resolve(data);
      worker.onerror = () => {
        worker.terminate();
        this.#worker = undefined;
        resolve({ error: "this browser could not run the worker" });
      };
      worker.postMessage(request);
    });
  }
}
