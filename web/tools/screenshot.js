// Takes the pictures in docs/images.
//
//     node tools/screenshot.js [--dark] [--height 800] 'PAGE.html#select=q1%230' OUT.png ...

import { parseArgs } from "node:util";
import { launch, open } from "../tests/browser.js";

const { values, positionals } = parseArgs({
  options: { dark: { type: "boolean" }, height: { type: "string", default: "800" } },
  allowPositionals: true,
});
const browser = await launch();
for (let index = 0; index + 1 < positionals.length; index += 2) {
  const [path, hash] = positionals[index].split(/(?=#)/);
  const { page } = await open(browser, path, {
    hash,
    viewport: { width: 1400, height: Number(values.height) },
    colorScheme: values.dark ? "dark" : "light",
    deviceScaleFactor: 1.5,
  });
  await page.screenshot({ path: positionals[index + 1] });
  await page.close();
}
await browser.close();
