import cacache from "cacache";

export const write = async (dir, word) => void (await cacache.put(dir, word, `the word is ${word}`));

export async function read(dir) {
  const words = [];
  for (const word of ["a", "longer", "old"]) {
    if (await cacache.get.info(dir, word)) words.push(String((await cacache.get(dir, word)).data));
  }
  return words;
}
