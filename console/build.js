// Bundles the console, and writes it as the C file that the hub is linked with.
// Usage: node build.js OUTPUT.c
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { basename, extname, join } from "node:path";
import { fileURLToPath } from "node:url";

import { buildSync } from "esbuild";

const MEDIA_TYPES = {
  ".css": "text/css; charset=utf-8",
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".svg": "image/svg+xml",
  ".txt": "text/plain; charset=utf-8",
};
const BUNDLED = ["preact", "uplot"];
const root = fileURLToPath(new URL(".", import.meta.url));

function bundles() {
  const { outputFiles } = buildSync({
    absWorkingDir: root,
    entryPoints: { console: "src/main.tsx", me: "src/resident/main.tsx" },
    outdir: "console",
    bundle: true,
    minify: true,
    target: "es2022",
    write: false,
  });
  return outputFiles.map((file) => [basename(file.path), file.contents]);
}

function pages() {
  const folder = join(root, "static");
  return readdirSync(folder).map((name) => [name, readFileSync(join(folder, name))]);
}

// Their licences ask to go with every copy.
function licences() {
  const text = (name) => readFileSync(join(root, "node_modules", name, "LICENSE"), "utf8");
  return [
    "licences.txt",
    Buffer.from(BUNDLED.map((name) => `${name}\n\n${text(name)}`).join("\n")),
  ];
}

function asC(files) {
  const array = ([, bytes], i) => `static const unsigned char file${i}[] = {${bytes.join(",")}};`;
  const row = ([name], i) =>
    `{"${name}", "${MEDIA_TYPES[extname(name)]}", file${i}, sizeof file${i}},`;
  return [
    '#include "api/console.h"',
    ...files.map(array),
    "const struct console_file console_files[] = {",
    ...files.map(row),
    "{0}};\n",
  ].join("\n");
}

writeFileSync(process.argv[2], asC([...bundles(), ...pages(), licences()]));
