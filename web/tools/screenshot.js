// Takes the pictures in docs/images.
//
//     node tools/screenshot.js [--size 1280x720] [--scale 1.5] 'PAGE.html#theme=dark' OUT.png ...

import { parseArgs } from "node:util";
import { launch, newTab } from "../tests/browser.js";

const { values, positionals } = parseArgs({
  options: {
    size: { type: "string", default: "1280x720" },
    scale: { type: "string", default: "1.5" },
  },
  allowPositionals: true,
});
const browser = await launch();
const { page, faults, open } = await newTab(browser);
const [width, height] = values.size.split("x").map(Number);
for (let index = 0; index + 1 < positionals.length; index += 2) {
  const [path, hash] = positionals[index].split(/(?=#)/);
  await open(path, { hash, width, height, scale: Number(values.scale) });
  await page.screenshot({ path: positionals[index + 1] });
}
faults.forEach((fault) => console.error(fault));
await browser.close();
