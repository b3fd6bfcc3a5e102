/* Two functions take turns of 5 to 45 ms. The log tells the meter what each draws, and when. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static FILE *log_file;

static long long now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void draw(int watts)
{
	fprintf(log_file, "%lld %d %lld\n", now(CLOCK_BOOTTIME), watts, now(CLOCK_THREAD_CPUTIME_ID));
	fflush(log_file);
}

#define TURN(watts) \
	long long end = now(CLOCK_BOOTTIME) + 5000000 + rand() % 40000000; \
	draw(watts); \
	while (now(CLOCK_BOOTTIME) < end) \
		for (volatile int i = 0; i < 50000; i++)

void hot(void) { TURN(4); }
void cool(void) { TURN(1); }

int main(int argc, char **argv)
{
	long long end = now(CLOCK_BOOTTIME) + atof(argv[1]) * 1e9;

	log_file = fopen("turns.log", "a");
	while (now(CLOCK_BOOTTIME) < end) {
		hot();
		cool();
	}
	draw(0);
	return 0;
}
