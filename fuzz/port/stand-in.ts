/** A program that does one of a suite's operations for which holdfast has no command, as a rival in a race. */
import { loadAddon } from "../../impl/sys/addon.js";
import { drivePlainly } from "../../impl/sys/driver.js";
import type { HoldfastError } from "../../impl/sys/errors.js";
import { loadDialect } from "./dialect.js";

const [url = "", root = "", operation = ""] = process.argv.slice(2);
const { suite } = await loadDialect(url);
loadAddon();
try {
  process.stdout.write(JSON.stringify(drivePlainly(suite.perform(JSON.parse(operation), root))));
} catch (error) {
  const { message, code, applied } = error as HoldfastError;
  process.stdout.write(JSON.stringify({ error: message, code, applied }));
  process.exitCode = 1;
}
