// Calls one function of an adapter in a real process: node run.mjs ADAPTER setup|write|read [WORD]
const [name, action, word] = process.argv.slice(2);
const adapter = await import(`./${name}.mjs`);
const dir = process.cwd();

if (action === "read") {
  try {
    console.log(JSON.stringify(await adapter.read(dir)));
  } catch (error) {
    console.log(`throws ${error.code ?? error.name}`);
  }
} else if (action === "setup" && adapter.setup) await adapter.setup(dir);
else await adapter.write(dir, word);
