/* Prints where the Python whose headers it is built with keeps what the shim reads. */
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif
#if PY_MINOR_VERSION >= 13
#include <internal/pycore_runtime.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#endif

#define SAY(name, ...)                                                                                                 \
    do {                                                                                                               \
        size_t values[] = {__VA_ARGS__};                                                                               \
        for (size_t i = 0; i < sizeof values / sizeof *values; i++)                                                    \
            printf("%s %zu\n", name, values[i]);                                                                       \
    } while (0)
#define THREAD(field) offsetof(PyThreadState, field)
#define CODE(field) offsetof(PyCodeObject, field)
#define STATED(field) offsetof(_PyRuntimeState, debug_offsets.field)
#define FLAG(field) flag((PyASCIIObject){.state.field = 1})

static size_t flag(PyASCIIObject string)
{
    unsigned flags;
    memcpy(&flags, &string.state, sizeof flags);
    return __builtin_ctz(flags);
}

int main(void)
{
    SAY("type", offsetof(PyObject, ob_type));
    SAY("length", offsetof(PyVarObject, ob_size), offsetof(PyASCIIObject, length));
    SAY("body", offsetof(PyBytesObject, ob_sval), offsetof(PyASCIIObject, state), offsetof(PyTypeObject, tp_basicsize));
    SAY("flags", FLAG(kind), FLAG(compact), FLAG(ascii));
    SAY("characters", sizeof(PyASCIIObject), sizeof(PyCompactUnicodeObject), offsetof(PyUnicodeObject, data));
    SAY("code", CODE(co_filename), CODE(co_firstlineno));
#if PY_MINOR_VERSION == 9
    SAY("code", CODE(co_name), CODE(co_lnotab), sizeof(PyCodeObject));
#elif PY_MINOR_VERSION == 10
    SAY("code", CODE(co_name), CODE(co_linetable), sizeof(PyCodeObject));
#else
    SAY("code", CODE(co_qualname), CODE(co_linetable), CODE(co_code_adaptive));
#endif

#if PY_MINOR_VERSION <= 10
#define FRAME(field) offsetof(PyFrameObject, field)
    SAY("to_frame", THREAD(frame));
    SAY("frame", FRAME(f_back), FRAME(f_code), FRAME(f_lasti));
#elif PY_MINOR_VERSION <= 12
#define FRAME(field) offsetof(_PyInterpreterFrame, field)
    SAY("to_frame", THREAD(cframe), offsetof(_PyCFrame, current_frame));
    SAY("frame", FRAME(previous), FRAME(f_code), FRAME(prev_instr));
#else
#define FRAME(field) offsetof(_PyInterpreterFrame, field)
    SAY("to_frame", THREAD(current_frame));
    SAY("frame", FRAME(previous), FRAME(f_executable), FRAME(instr_ptr));
#endif
#if PY_MINOR_VERSION >= 12
    SAY("owner", FRAME(owner), FRAME_OWNED_BY_FRAME_OBJECT + 1);
    SAY("serial", CODE(co_version));
#endif
#ifdef Py_GIL_DISABLED
    SAY("copies", CODE(co_tlbc), FRAME(tlbc_index), offsetof(_PyCodeArray, entries));
#endif
#if PY_MINOR_VERSION >= 13
    SAY("stated", STATED(thread_state.current_frame), STATED(interpreter_frame.previous),
        STATED(interpreter_frame.executable), STATED(interpreter_frame.instr_ptr), STATED(interpreter_frame.owner),
        STATED(code_object.filename), STATED(code_object.qualname), STATED(code_object.linetable),
        STATED(code_object.firstlineno));
#endif
}
