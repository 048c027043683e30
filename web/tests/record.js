// Makes pages: of the scenarios beside this file, and of real recordings of the C programs in tests/.

import { execFileSync, spawnSync } from "node:child_process";
import { copyFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const TARGET = resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target");
const CLWEAVE = process.env.CLWEAVE ?? join(TARGET, "debug/clweave");

const scratch = mkdtempSync(join(tmpdir(), "clweave-page-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));

/**
 * @param {string} source a path in tests/
 * @param {string} output
 * @param {string[]} flags
 */
function compile(source, output, flags) {
  const files = ["-I", join(ROOT, "tests/cases"), join(ROOT, "tests", source), "-o", output];
  execFileSync("cc", ["-g", "-O1", ...files, ...flags, "-lpthread", "-ldl"]);
  return output;
}

/**
 * @param {"pocl" | "rusticl" | "test"} driver
 * @param {string} folder
 */
function icdFile(driver, folder) {
  if (driver !== "test") return `/etc/OpenCL/vendors/${driver}.icd`;
  const path = join(folder, "test.icd");
  writeFileSync(
    path,
    compile("driver/driver.c", join(folder, "libdriver.so"), ["-shared", "-fPIC"]),
  );
  return path;
}

/**
 * Records a program and writes its page.
 * @param {string} source a path in tests/
 * @param {object} [how]
 * @param {"pocl" | "rusticl" | "test"} [how.driver]
 * @param {string[]} [how.args] the program's
 * @param {string[]} [how.options] for `record`
 * @param {Record<string, string>} [how.env]
 */
export function record(source, { driver = "pocl", args = [], options = [], env = {} } = {}) {
  const cwd = mkdtempSync(join(scratch, "run-"));
  const program = compile(source, join(cwd, source.replace(/.*\/|\.c$/g, "")), ["-lOpenCL"]);
  const drivers = { OCL_ICD_VENDORS: icdFile(driver, cwd), RUSTICL_ENABLE: "llvmpipe" };
  // Some programs end by a signal on purpose; if no trace came of it, `view` says so.
  spawnSync(CLWEAVE, ["record", ...options, "--", program, ...args], {
    cwd,
    env: { ...process.env, ...drivers, ...env },
  });
  return commandsIn(cwd);
}

/**
 * For a folder that holds a trace.
 * @param {string} cwd
 * @param {Record<string, string>} env
 */
function commandsIn(cwd, env = {}) {
  const options = { cwd, env: { ...process.env, ...env }, maxBuffer: 1 << 28 };
  const run = (/** @type {string[]} */ ...words) =>
    execFileSync(CLWEAVE, words, { ...options, encoding: "utf8", stdio: "pipe" });
  const view = (/** @type {string[]} */ ...flags) => {
    run("view", "--no-open", ...flags);
    return join(cwd, "trace.html");
  };
  return { view, run, trace: join(cwd, "trace.clweave") };
}

/** @type {Map<string, ReturnType<typeof commandsIn> & {path: string}>} */
const scenarios = new Map();

/**
 * The page of `scenarios/NAME.txt`, whose trace the Rust suite has written. It is made only once.
 * @param {string} name
 * @param {Record<string, string>} env for clweave
 */
export function scenario(name, env = {}) {
  const key = JSON.stringify([name, env]);
  let made = scenarios.get(key);
  if (!made) {
    const commands = commandsIn(mkdtempSync(join(scratch, `${name}-`)), env);
    copyFileSync(join(TARGET, "tmp/page", `${name}.clweave`), commands.trace);
    scenarios.set(key, (made = { ...commands, path: commands.view() }));
  }
  return made;
}
