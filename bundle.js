// Joins the built `holdfast` command into one CommonJS file. Hooks run it on every prompt, and loading its modules
// one by one would double the time that Node takes to start.
import { build } from "esbuild";

await build({
  entryPoints: ["dist/impl/cli/main.js"],
  outfile: "dist/impl/cli/holdfast.cjs",
  bundle: true,
  packages: "external",
  platform: "node",
  format: "cjs",
  target: "node20",
  minifyWhitespace: true,
  // `createRequire` takes a path as well as a URL.
  define: { "import.meta.url": "__filename", "import.meta.dirname": "__dirname" },
  logLevel: "warning",
});
