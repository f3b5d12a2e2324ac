import jsonfile from "jsonfile";

export const write = (dir, word) => jsonfile.writeFile(`${dir}/data.json`, { word });
export const read = (dir) => jsonfile.readFile(`${dir}/data.json`);
