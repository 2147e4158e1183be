// Constants that build.mjs embeds. Binary data is gzipped and base64-encoded.
declare const WORKER: string;
declare const WASM: string;
declare const SAMPLES: Record<string, string>;

declare var trustedTypes: { createPolicy<Rules>(name: string, rules: Rules): Rules } | undefined;
