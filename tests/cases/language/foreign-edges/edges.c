#include <errno.h>
#include <pthread.h>

typedef struct {
    double d;
    long n;
} Pair;

Pair fail(int code) {
    errno = code;
    return (Pair){code / 2., -code};
}

int fail_with(const int *codes, int index) {
    errno = codes[index];
    return -1;
}

int call(int (*back)(int), int n) { return back(n); }

static void *twice(void *back) {
    ((void (*)(void))back)();
    ((void (*)(void))back)();
    return 0;
}

void on_new_thread(void *back) {
    pthread_t thread;
    pthread_create(&thread, 0, twice, back);
    pthread_join(thread, 0);
}
