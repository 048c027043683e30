// trace-processor.js FOLDER: runs the trace processor of the Perfetto viewer in that folder, which
// is WebAssembly in a web worker. Its RPC requests come on stdin, and the replies go to stdout.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { runInNewContext } from "node:vm";

const folder = process.argv[2];

/** How a worker loads its WebAssembly; here from the folder. */
class FileRequest {
  /**
   * @param {string} _method
   * @param {string} name
   */
  open(_method, name) {
    this.response = readFileSync(join(folder, name));
  }

  send() {}
}

/** @typedef {(event: { data: unknown }) => void} Listener */

/** @type {{ location: object, onmessage?: Listener }} */
const self = { location: { href: "" } };
/** @type {{ postMessage: (bytes: Uint8Array) => void, onmessage?: Listener }} */
const port = { postMessage: (bytes) => process.stdout.write(bytes) };

runInNewContext(readFileSync(join(folder, "engine_bundle.js"), "utf8"), {
  self,
  WorkerGlobalScope: {},
  XMLHttpRequest: FileRequest,
  console: new console.Console(process.stderr),
  Uint8Array,
  TextDecoder,
  crypto,
  performance,
});
self.onmessage?.({ data: port });
port.onmessage?.({ data: await buffer(process.stdin) });
