// All the tests in one process, so that they share a browser and their pages.

import "./handling.js";
import "./screens.js";
import "./arrows.js";
import "./searching.js";
import "./results.js";
import "./keyboard.js";
import "./parts.js";
import "./traces.js";
