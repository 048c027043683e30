/* Reads the environment variables that steer the driver, and writes its log. */

static struct {
    const char *commands, *refuse, *clock;
    bool lazy, query_flushes, inline_callbacks, inline_kernels, early_finish, sets_errno, no_profiling,
        no_arg_info, in_order_only, ignores_wait_lists, query_blocks, amd, intel;
    Time event_cost, profiling_cost;
    FILE *log;
} script;

static _Noreturn void bad_script(const char *text)
{
    fprintf(stderr, "test driver: cannot read \"%s\"; see tests/driver/README.md\n", text);
    abort();
}

static const char *variable(const char *name, const char *otherwise)
{
    const char *text = getenv(name);
    return text ? text : otherwise;
}

/* In "a=1,b,c=2", what follows "NAME=" or a bare NAME; NULL if the list lacks it. */
static const char *setting(const char *list, const char *name)
{
    size_t length = strlen(name);
    for (; *list; list += strcspn(list, ","), list += *list == ',')
        if (strcspn(list, "=,") == length && strncmp(list, name, length) == 0)
            return list + length + (list[length] == '=');
    return NULL;
}

static bool begins(const char *text, const char *word)
{
    return strncmp(text, word, strlen(word)) == 0;
}

/* A whole number; the units us, ms and s turn it into nanoseconds. */
static int64_t number(const char *text)
{
    char *unit;
    int64_t value = strtoll(text, &unit, 0);
    if (unit == text)
        bad_script(text);
    return value * (*unit == 'u' ? 1000 : *unit == 'm' ? 1000000 : *unit == 's' ? 1000000000 : 1);
}

static int64_t number_in(const char *list, const char *name)
{
    const char *text = setting(list, name);
    return text ? number(text) : 0;
}

/* In "5@7,...", the 7; 0 if this setting has no '@'. */
static int64_t number_after_at(const char *text)
{
    text += strcspn(text, "@,");
    return *text == '@' ? number(text + 1) : 0;
}

/* Copies entry `index` of "a;b;c", if there is one. */
static bool entry(const char *list, int index, char copy[TEXT])
{
    for (; list && index > 0; index--)
        list = strchr(list, ';') ? strchr(list, ';') + 1 : NULL;
    if (list)
        snprintf(copy, TEXT, "%.*s", (int)strcspn(list, ";"), list);
    return list != NULL;
}

static void read_script(void)
{
    const char *quirks = variable("TEST_DRIVER_QUIRKS", ""), *log = getenv("TEST_DRIVER_LOG");
    script.commands = variable("TEST_DRIVER_COMMANDS", "");
    script.refuse = variable("TEST_DRIVER_REFUSE", "");
    script.clock = variable("TEST_DRIVER_CLOCK", "");
    script.event_cost = number(variable("TEST_DRIVER_EVENT_COST", "0"));
    script.profiling_cost = number(variable("TEST_DRIVER_PROFILING_COST", "0"));
    script.lazy = setting(quirks, "lazy");
    const char *personality = variable("TEST_DRIVER_PERSONALITY", "");
    script.amd = strcmp(personality, "amd") == 0;
    script.intel = strcmp(personality, "intel") == 0;
    if (*personality && !script.amd && !script.intel)
        bad_script(personality);
    script.query_flushes = script.intel || setting(quirks, "query-flushes");
    script.query_blocks = setting(quirks, "query-blocks");
    script.inline_callbacks = setting(quirks, "inline-callbacks");
    script.inline_kernels = setting(quirks, "inline-kernels");
    script.early_finish = setting(quirks, "early-finish");
    script.sets_errno = setting(quirks, "sets-errno");
    script.no_profiling = setting(quirks, "no-profiling");
    script.no_arg_info = setting(quirks, "no-arg-info");
    script.in_order_only = setting(quirks, "in-order-only");
    script.ignores_wait_lists = setting(quirks, "ignores-wait-lists");
    if (log && !(script.log = fopen(log, "ab")))
        bad_script(log);
}

/* Each line is written out at once, so that the log outlives a kill. */
static void log_line(const char *line)
{
    if (script.log) {
        fprintf(script.log, "%s\n", line);
        fflush(script.log);
    }
}

/* The error that the script gives this call, or 0. It may end the process instead. */
static cl_int scripted_refusal(const char *function)
{
    static int64_t calls[TEXT]; /* Counted by the place of the function's setting. */
    const char *how = setting(script.refuse, function);
    if (!how)
        return CL_SUCCESS;
    int64_t call = ++calls[(how - script.refuse) % TEXT], only = number_after_at(how);
    if (only && call != only)
        return CL_SUCCESS;
    if (begins(how, "exit"))
        _Exit(2);
    if (begins(how, "crash"))
        raise(SIGSEGV);
    while (begins(how, "hang"))
        nanosleep(&(struct timespec){.tv_sec = 60}, NULL);
    return (cl_int)number(how);
}

/* Gives a new command the duration and the outcome that the script has for its name. */
static void script_command(cl_event command, const char *name, bool does_work)
{
    const char *how = setting(script.commands, name);
    static int64_t commands[TEXT]; /* Counted by the place of the name's setting. */
    const char *only = how ? how + strcspn(how, "#,") : "";
    if (*only == '#' && ++commands[(how - script.commands) % TEXT] != number(only + 1))
        how = NULL;
    if (!how && does_work)
        how = setting(script.commands, "*");
    if (!how)
        command->duration = does_work ? 1000 : 0;
    else if (begins(how, "forever"))
        command->duration = FOREVER;
    else if (begins(how, "fail"))
        command->outcome = CL_OUT_OF_RESOURCES, command->duration = number_after_at(how);
    else
        command->duration = number(how);
}
