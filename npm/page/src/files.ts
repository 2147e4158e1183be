// Classifies the dropped files.

/** The signature of `x.decision.zip` is `x.decision.zip.dsse.json`. */
export const SIGNATURE_SUFFIX = ".dsse.json";
const MAX_KEY_FILE_BYTES = 64 << 10;

export type FileClassification =
  { kind: "bundle" | "signature" | "record" | "context" } | { kind: "key"; key: string };

export async function classifyFile(file: File): Promise<FileClassification> {
  // A directory cannot be read. It is classified as a record, whose card then shows the error.
  const prefix = await file
    .slice(0, MAX_KEY_FILE_BYTES)
    .text()
    .catch(() => "");
  const name = file.name.toLowerCase();
  if (prefix.startsWith("PK") || name.endsWith(".zip")) return { kind: "bundle" };
  if (name.endsWith(`.zip${SIGNATURE_SUFFIX}`)) return { kind: "signature" };
  if (name === "verification_context.json") return { kind: "context" };
  const key = parsePublicKey(prefix);
  return key ? { kind: "key", key } : { kind: "record" };
}

/** The key of a `verification_key.json`, in hex. */
function parsePublicKey(text: string): string | undefined {
  try {
    const raw = atob(JSON.parse(text).public_key_b64url.replaceAll("-", "+").replaceAll("_", "/"));
    const digits = Array.from(raw, (byte) => byte.charCodeAt(0).toString(16).padStart(2, "0"));
    return digits.length === 32 ? digits.join("") : undefined;
  } catch {
    return undefined;
  }
}
