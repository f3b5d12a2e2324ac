// Joins built modules into single files. Loading them one by one would take as long again as Node takes to start.
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { build } from "esbuild";

// The compiler leaves what it once made of a source that is gone, and that would be packed.
for (const path of readdirSync("dist", { recursive: true })) {
  const [, stem, c] = /^(?!commonjs)(.*)\.d\.(c?)ts$/.exec(path) ?? [];
  if (stem === undefined || existsSync(`${stem}.${c}ts`)) continue;
  for (const made of [path, `${stem}.${c}js`, `${stem}.${c}js.map`]) rmSync(`dist/${made}`, { force: true });
}

// A source map lets a report name the line that a person would edit. Only that of `impl/` has its source in the package.
for (const path of readdirSync("dist", { recursive: true }).filter((one) => /^(?!impl\b).*\.c?js\.map$/.test(one))) {
  const built = `dist/${path.slice(0, -".map".length)}`;
  if (existsSync(built)) writeFileSync(built, readFileSync(built, "utf8").replace(/\/\/# sourceMappingURL=\S+$/, ""));
  rmSync(`dist/${path}`);
}

cpSync("properties/hold/control.sh", "dist/properties/hold/control.sh");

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

// Hooks run `holdfast` on every prompt, so each subcommand is a file of its own, and only one is parsed.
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

// Each protocol, as an ES module for `import`, and as CommonJS for Jest and for TypeScript that compiles to `require`.
const { exports } = JSON.parse(readFileSync("package.json", "utf8"));
const protocols = Object.keys(exports).filter((entry) => exports[entry].import);
const library = {
  ...settings,
  entryPoints: protocols.map((entry) => `dist/impl/${entry}/index.js`),
  outbase: "dist",
  minifyWhitespace: false,
};
// It stays a CommonJS file of its own, so that the parsers of YAML and TOML load only when they are needed.
const lazyParsers = {
  name: "lazy-parsers",
  setup: ({ onResolve }) =>
    onResolve({ filter: /\/parsers\.cjs$/ }, () => ({ path: "./formats/parsers.cjs", external: true })),
};
await build({
  ...library,
  format: "esm",
  define: {},
  outdir: "dist",
  entryNames: "[dir]/bundle",
  plugins: [lazyParsers],
});

const COMMONJS = "dist/commonjs";
rmSync(COMMONJS, { recursive: true, force: true });
await build({ ...library, outdir: COMMONJS });
// Node finds the names for an `import` of CommonJS by reading the text, so dead code lists them.
const checkerNames = Object.keys(await import("./dist/fuzz/index.js")).join(", ");
await build({
  ...settings,
  entryPoints: ["dist/fuzz/commonjs.js"],
  outfile: `${COMMONJS}/fuzz/index.js`,
  footer: { js: `module.exports = module.exports.default;\n0 && (module.exports = { ${checkerNames} });` },
});
writeFileSync(`${COMMONJS}/package.json`, '{ "type": "commonjs" }\n');
const isTypes = (path) => /\.d\.c?ts$/.test(path) || statSync(path).isDirectory();
for (const part of ["impl", "spec", "fuzz"])
  cpSync(`dist/${part}`, `${COMMONJS}/${part}`, { recursive: true, filter: isTypes });
