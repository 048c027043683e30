"""`-p pytest_clweave.early` loads the shim before a plugin that calls OpenCL as it loads."""

import clweave  # noqa: F401
