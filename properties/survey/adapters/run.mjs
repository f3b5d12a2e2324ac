// One real process on the current folder: node run.mjs ADAPTER read, or node run.mjs ADAPTER FORM OPERATION:WORD…
// Each operation prints a line as it ends, so that it is acknowledged on its own.
import { writeSync } from "node:fs";
import { stat } from "node:fs/promises";

const [name, form, ...spelt] = process.argv.slice(2);
const adapter = await import(`./${name}.mjs`);
const print = (value) => writeSync(1, `${JSON.stringify(value)}\n`);

function fail(error, place) {
  print({ place, error: error.code ?? error.name });
  process.exitCode = 1;
}

async function perform(store, place) {
  const [operation, word] = spelt[place].split(":");
  // Exec can hold this call, and so let the operation begin at any step of the others.
  if (form === "staggered" && place > 0) await stat(".");
  try {
    await adapter.operations[operation](store, word);
    print({ place });
  } catch (error) {
    fail(error, place);
  }
}

try {
  const store = await adapter.open(process.cwd());
  if (form === "read") print(await adapter.read(store));
  else if (form === "together" || form === "staggered") await Promise.all(spelt.map((_, at) => perform(store, at)));
  else for (const place of spelt.keys()) await perform(store, place);
} catch (error) {
  fail(error, 0);
}
