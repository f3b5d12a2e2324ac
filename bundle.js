// Joins each built subcommand of `holdfast` into one CommonJS file. Hooks run them on every prompt, and loading their
// modules one by one, or parsing all subcommands, would take as long again as Node takes to start.
import { readdirSync } from "node:fs";
import { basename } from "node:path";
import { build } from "esbuild";

const CLI = "dist/impl/cli";
const settings = {
  bundle: true,
  packages: "external",
  platform: "node",
  format: "cjs",
  target: "node20",
  minifyWhitespace: true,
  // `createRequire` takes a path as well as a URL.
  define: { "import.meta.url": "__filename", "import.meta.dirname": "__dirname" },
  logLevel: "warning",
};

const subcommands = readdirSync("impl/cli/commands").map((name) => `${CLI}/commands/${basename(name, ".ts")}.js`);
await build({ ...settings, entryPoints: subcommands, outdir: `${CLI}/commands`, outExtension: { ".js": ".cjs" } });

const requiringBundles = {
  name: "requiring-bundles",
  setup: ({ onLoad }) =>
    onLoad({ filter: /\/cli\/commands\/[\w-]+\.js$/ }, ({ path }) => ({
      contents: `export * from "./commands/${basename(path, ".js")}.cjs";`,
    })),
};
await build({
  ...settings,
  entryPoints: [`${CLI}/main.js`],
  outfile: `${CLI}/holdfast.cjs`,
  external: ["*.cjs"],
  plugins: [requiringBundles],
});
