/* The device's clock, with the faults that the script asks for. */

static Time loaded;

static Time time_on(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (Time)time.tv_sec * 1000000000 + time.tv_nsec;
}

static Time now(void)
{
    return time_on(CLOCK_MONOTONIC);
}

/* What the device's clock reads at a moment of the host's. */
static cl_ulong device_time(Time moment)
{
    const char *clock = script.clock, *jump = setting(clock, "jump");
    if (setting(clock, "zero"))
        return 0;
    Time elapsed = moment - loaded;
    Time ticks = elapsed + (Time)((double)elapsed * 1e-6 * (double)number_in(clock, "drift"));
    if (jump && elapsed >= number_after_at(jump))
        ticks += number(jump);
    if (setting(clock, "constant"))
        ticks = 0;
    if (setting(clock, "backward"))
        ticks = -ticks;
    Time start = setting(clock, "start") ? number_in(clock, "start") : loaded;
    cl_ulong reading = (cl_ulong)start + (cl_ulong)(number_in(clock, "offset") + ticks);
    if (setting(clock, "step"))
        reading -= reading % (cl_ulong)number_in(clock, "step");
    if (setting(clock, "bits"))
        reading &= ((cl_ulong)1 << number_in(clock, "bits")) - 1;
    return reading;
}

/* A command's queued, submitted, start or end time (0 to 3), as the driver reports it. */
static cl_ulong reported_time(cl_event command, int which)
{
    if (setting(script.clock, "fake"))
        return (cl_ulong)which;
    if (setting(script.clock, "stale") && (command->stale || command->status != CL_COMPLETE)) {
        Time earlier[] = {0, 0, command->stale_start, command->stale_end};
        return earlier[which] ? device_time(earlier[which]) : 0;
    }
    Time own[] = {command->queued, command->submitted, command->start, command->end};
    return device_time(own[which]);
}
