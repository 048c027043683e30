/* The smallest 32-bit program: it needs no library. */
int start(void)
{
    return 0;
}
