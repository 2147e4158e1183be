// The Rust timer's `library` request, in any JavaScript runtime. `data` is the content of its file.
const prepare = {
  check:
    ({ checkCommand }, { calls }) =>
    () =>
      calls.filter(([text, cwd]) => checkCommand(text, { cwd, home: "/home/user" }).decision !== "allow")
        .length,
  bundle:
    ({ verifyBundle }, _, data) =>
    () =>
      verifyBundle(data).exit,
  record:
    ({ verifyRecord }, { trust }, data) =>
    () =>
      verifyRecord(data, trust).exit,
  fingerprint:
    ({ fingerprint }, { files }) =>
    () =>
      Object.keys(fingerprint(files).items).length,
  diff({ diff, fingerprint }, { before, after }) {
    const snapshots = [fingerprint(before), fingerprint(after)];
    return () => diff(...snapshots).length;
  },
};

export function timeWorkload(forestay, request, data) {
  const runWorkload = prepare[request.work.function](forestay, request.work, data);
  // V8 optimizes hot code in the background, so only the passes after the warm-up are timed.
  for (const start = performance.now(); performance.now() - start < request.warm_up_ms; ) runWorkload();
  const micros = Array.from({ length: request.passes }, () => {
    const start = performance.now();
    for (let repeat = 0; repeat < request.repeats; repeat++) runWorkload();
    return (performance.now() - start) * 1000;
  });
  return { micros, count: runWorkload() };
}
