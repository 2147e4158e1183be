// Packs `forestay` and this platform's package into ../dist. scripts/dist runs this once both are built.
import { execSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";

const PLATFORMS = ["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64", "win32-x64"];

process.chdir(join(import.meta.dirname, ".."));
const { devDependencies: _, ...mainManifest } = JSON.parse(readFileSync("npm/package.json", "utf8"));
const { platform, arch } = process;
const buildDirectory = resolve(
  process.env.CARGO_TARGET_DIR ?? "target",
  process.env.BUILD_PROFILE === "dev" ? "debug" : "release",
);
const program = platform === "win32" ? "forestay.exe" : "forestay";
const addon =
  { win32: "forestay_node.dll", darwin: "libforestay_node.dylib" }[platform] ?? "libforestay_node.so";

function createPackage(manifest, files) {
  const packageDirectory = resolve("npm/build/packages", basename(manifest.name));
  rmSync(packageDirectory, { recursive: true, force: true });
  mkdirSync(packageDirectory, { recursive: true });
  for (const [name, source] of Object.entries({ ...files, LICENSE: "LICENSE" })) {
    cpSync(source, join(packageDirectory, name), { recursive: true });
  }
  writeFileSync(join(packageDirectory, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
  execSync("npm pack --silent --pack-destination ../../../../dist", { cwd: packageDirectory });
}

// Added only here, because `npm install` in the checkout would request them from the registry.
const optionalDependencies = Object.fromEntries(
  PLATFORMS.map((name) => [`@forestay/${name}`, mainManifest.version]),
);
createPackage(
  { ...mainManifest, optionalDependencies },
  { dist: "npm/dist", "README.md": "docs/javascript.md" },
);
createPackage(
  {
    name: `@forestay/${platform}-${arch}`,
    version: mainManifest.version,
    description: `Forestay's program and Node addon for ${platform}-${arch}`,
    license: mainManifest.license,
    os: [platform],
    cpu: [arch],
    preferUnplugged: true,
  },
  { [program]: join(buildDirectory, program), "forestay.node": join(buildDirectory, addon) },
);
