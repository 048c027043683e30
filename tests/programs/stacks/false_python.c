/* false_python VERSION CODE_SIZE: exports CPython's names, with nothing sound behind them. */
#include "case.h"

static const char *version;
static size_t state[32];

size_t PyCode_Type[64], _PyRuntime[128];
const char *Py_GetVersion(void) { return version; }
int Py_IsInitialized(void) { return 1; }
void *PyGILState_GetThisThreadState(void) { return state; }

int main(int argc, char **argv)
{
    CHECK(argc != 3);
    version = argv[1];
    PyCode_Type[4] = atoi(argv[2]);
    memset(state, 0x11, sizeof state);
    cl_command_queue queue = new_queue(new_context(), 0);
    for (int round = 0; round < 2; round++)
        CHECK(clFinish(queue));
}
