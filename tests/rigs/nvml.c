/* Stands in for libnvidia-ml.so.1, by NVML's documented API. Card N is a set of files in the folder $NVML_CARDS:
 *   N.load    lines of "Unix nanoseconds, watts"; the counter counts from the first
 *   N.step    nanoseconds between the counter's moves
 *   N.share   the percentage of the energy that the counter counts; default 100
 *   N.error   what each reading returns; N.once is the same for one reading
 *   init      what nvmlInit returns
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SUCCESS, UNINITIALIZED, INVALID_ARGUMENT, NOT_FOUND = 6 };
typedef intptr_t Card; /* the index plus one */
int stand_in_users;

static const char *path(Card card, const char *name) {
    static __thread char text[4096];
    if (card) snprintf(text, sizeof text, "%s/%d.%s", getenv("NVML_CARDS"), (int)card - 1, name);
    else snprintf(text, sizeof text, "%s/%s", getenv("NVML_CARDS"), name);
    return text;
}

static long long number(Card card, const char *name, long long otherwise) {
    FILE *file = fopen(path(card, name), "r");
    long long value;
    if (!file) return otherwise;
    if (fscanf(file, "%lld", &value) != 1) value = otherwise;
    fclose(file);
    return value;
}

/* Gives the joules and the watts as they were at the counter's last move. */
static int measure(Card card, double *joules, double *watts) {
    if (!stand_in_users) return UNINITIALIZED;
    int error = number(card, "error", SUCCESS);
    if (error) return error;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    long long step = number(card, "step", 1), moved = (now.tv_sec * 1000000000LL + now.tv_nsec) / step * step;
    long long since = 0, next;
    double level;
    FILE *file = fopen(path(card, "load"), "r");
    if (!file) return INVALID_ARGUMENT;
    for (*joules = *watts = 0; fscanf(file, "%lld %lf", &next, &level) == 2 && next < moved; since = next) {
        *joules += *watts * (next - since) / 1e9;
        *watts = level;
    }
    fclose(file);
    *joules += *watts * (moved - since) / 1e9;
    return SUCCESS;
}

int nvmlInitWithFlags(unsigned flags) {
    int error = number(0, "init", SUCCESS);
    if (!error) __sync_fetch_and_add(&stand_in_users, 1);
    return error;
}

int nvmlShutdown(void) {
    if (!stand_in_users) return UNINITIALIZED;
    __sync_fetch_and_sub(&stand_in_users, 1);
    return SUCCESS;
}

int nvmlSystemGetDriverVersion(char *version, unsigned length) {
    snprintf(version, length, "580.65.06");
    return SUCCESS;
}

int nvmlDeviceGetCount_v2(unsigned *count) {
    for (*count = 0; number(*count + 1, "step", 0);) ++*count;
    return stand_in_users ? SUCCESS : UNINITIALIZED;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Card *card) {
    *card = index + 1;
    return number(*card, "step", 0) ? SUCCESS : INVALID_ARGUMENT;
}

int nvmlDeviceGetUUID(Card card, char *uuid, unsigned length) {
    snprintf(uuid, length, "GPU-abcdef00-0000-0000-0000-%012d", (int)card - 1);
    return SUCCESS;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, Card *card) {
    char own[96];
    for (*card = 1; number(*card, "step", 0); ++*card) {
        nvmlDeviceGetUUID(*card, own, sizeof own);
        if (!strcmp(own, uuid)) return SUCCESS;
    }
    return NOT_FOUND;
}

int nvmlDeviceGetName(Card card, char *name, unsigned length) {
    snprintf(name, length, "Stand-in");
    return SUCCESS;
}

int nvmlDeviceGetTotalEnergyConsumption(Card card, unsigned long long *millijoules) {
    double joules, watts;
    int error = number(card, "once", SUCCESS);
    if (error) remove(path(card, "once"));
    else if (!(error = measure(card, &joules, &watts))) *millijoules = joules * 10 * number(card, "share", 100);
    return error;
}

int nvmlDeviceGetPowerUsage(Card card, unsigned *milliwatts) {
    double joules, watts;
    int error = measure(card, &joules, &watts);
    if (!error) *milliwatts = watts * 1000;
    return error;
}
