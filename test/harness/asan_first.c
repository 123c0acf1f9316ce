/*
 * asan_first.c
 *		Starts AddressSanitizer before any other library's constructor runs.
 *
 * Preloaded into a server that was built without it. Otherwise a constructor's first malloc starts
 * it from inside the C library, which can deadlock.
 */
extern void __asan_init(void);

__attribute__((constructor)) static void
StartSanitizer(void)
{
	__asan_init();
}
