// Bundles the page into the Python package. With --check, it fails if what is there is not what it would write.

import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";

const HERE = import.meta.dirname;
const BUNDLE = join(HERE, "../src/agent_footprint/render/html/bundle");

const result = await build({
  absWorkingDir: HERE,
  entryPoints: [
    { in: "src/main.tsx", out: "viewer" },
    { in: "src/styles/index.css", out: "viewer" },
  ],
  outdir: BUNDLE,
  bundle: true,
  minify: true,
  target: ["chrome111", "firefox115", "safari16.4"],
  legalComments: "none",
  metafile: true,
  write: false,
});

const files = new Map(result.outputFiles.map((file) => [basename(file.path), file.text]));
const licences = bundledPackages()
  .map(licenceOf)
  .join(`\n${"-".repeat(80)}\n\n`);
files.set("LICENSES.txt", licences);
// A saved page is a copy of these libraries too, so it carries their notices.
files.set("viewer.js", `${files.get("viewer.js")}/*\n${licences}*/\n`);

if (process.argv.includes("--check")) {
  const stale = [...files].filter(([name, text]) => committed(name) !== text).map(([name]) => name);
  if (stale.length) {
    console.error(`The bundle is stale (${stale.join(", ")}): run \`make frontend\`.`);
    process.exit(1);
  }
} else {
  mkdirSync(BUNDLE, { recursive: true });
  for (const [name, text] of files) writeFileSync(join(BUNDLE, name), text);
}

function bundledPackages() {
  const inputs = Object.values(result.metafile.outputs).flatMap((output) => Object.keys(output.inputs));
  const folders = inputs.flatMap((input) => input.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []);
  return [...new Set(folders)].sort().map((folder) => join(HERE, folder));
}

function licenceOf(folder) {
  const { name, version } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const file = readdirSync(folder).find((each) => /^licen[cs]e/i.test(each));
  return `${name} ${version}\n\n${readFileSync(join(folder, file), "utf8").replaceAll("\r", "").trim()}\n`;
}

function committed(name) {
  const path = join(BUNDLE, name);
  return existsSync(path) ? readFileSync(path, "utf8") : null;
}
